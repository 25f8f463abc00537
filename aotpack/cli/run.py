"""`aotpack run`: builds what the device needs, and hands over to the package's own main."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import click

from aotpack.errors import Error
from aotpack.loading.preparing import chosen_device, prepare
from aotpack.toolchains.cache import scratch_folder


@click.command("run")
@click.argument("paths", metavar="SPEC...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--device", metavar="D", help="auto, cpu, hip[:N], cuda[:N] or sim[:TARGET]. Default: $AOTPACK_DEVICE, else auto."
)
@click.option("--function", metavar="F", help="Which function to run. Default: the first.")
@click.option("--size", "sizes", metavar="NAME=N", multiple=True, help="A size that no input file gives.")
@click.option(
    "--in", "inputs", metavar="NAME=FILE|VALUE", multiple=True, help="An input from .npy or .png, or a param."
)
@click.option("--out", "outputs", metavar="NAME=FILE", multiple=True, help="Write an output as .npy or .png.")
@click.option("--type", "types", metavar="T=DTYPE", multiple=True, help="Choose a generic type.")
@click.option("--check", is_flag=True, help="Compare the results with the cpu device's.")
@click.option("--bench", is_flag=True, help="Time the function.")
def command(
    paths: Sequence[Path],
    device: str | None,
    function: str | None,
    sizes: Sequence[str],
    inputs: Sequence[str],
    outputs: Sequence[str],
    types: Sequence[str],
    check: bool,
    bench: bool,
) -> None:
    """Build a spec for this machine and run it.

    SPEC may also be a saved source, or a folder that was built for this OS. Inputs that aren't given get a seeded fill.

    \b
    Examples:
      aotpack run unsharp.yaml --in src=photo.png --in amount=2 --out dst=sharp.png
      aotpack run unsharp.yaml --device sim:gfx90a --check
      aotpack run matmul.yaml --size M=4096 --bench
    """
    device = chosen_device(device)
    package = prepare(paths, device, "exe")
    with scratch_folder() as scratch:
        pictures = None
        if any(option.lower().endswith(".png") for option in (*inputs, *outputs)):
            from aotpack.loading.picture_files import PictureFiles

            pictures = PictureFiles(package.signatures, function, types, scratch, _note)
            inputs, outputs = list(map(pictures.input, inputs)), list(map(pictures.output, outputs))

        options = {"--function": [] if function is None else [function], "--size": sizes, "--type": types}
        options |= {"--device": [device], "--in": inputs, "--out": outputs}
        words = [word for option, values in options.items() for value in values for word in (option, value)]
        words += ["--check"] * check + ["--bench"] * bench
        if status := _execute(package.program, words):
            raise SystemExit(status)
        if pictures:
            pictures.write_outputs()


def _note(line: str) -> None:
    click.echo(line, err=True)


def _execute(exe: Path, words: Sequence[str]) -> int:
    try:
        status = subprocess.run([exe, *words], check=False).returncode
    except OSError as problem:
        raise Error(
            f"can't start {exe}: {problem.strerror}", "set AOTPACK_CACHE to a folder where programs may run"
        ) from None
    if status not in (0, 1, 2):
        ending = f"signal {-status}" if status < 0 else f"status {status:#x}"
        raise Error(f"the package's {exe.name} ended with {ending}", "--device sim checks each memory access")
    return status
