"""`aotpack run`: builds what the device needs, and hands over to the package's own main."""

import dataclasses
import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from aotpack.building.sources import SourceOptions
from aotpack.commands import antares
from aotpack.commands.completion import complete_devices
from aotpack.commands.options import as_words, source_options
from aotpack.errors import Error
from aotpack.loading.preparing import chosen_device, prepare
from aotpack.system.arguments import as_paths
from aotpack.system.cache import scratch_folder
from aotpack.targets.local import local_processors

_NPY_MAGIC = b"\x93NUMPY"
_FORMATS = (".npy", ".png")


@click.command("run")
@click.argument("paths", metavar="[SPEC]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--device",
    metavar="D",
    shell_complete=complete_devices,
    help="auto, cpu, hip[:N], cuda[:N] or sim[:TARGET]. Default: $AOTPACK_DEVICE, else auto.",
)
@click.option("--function", metavar="F", help="Which function to run. Default: the first.")
@click.option("--size", metavar="NAME=N", multiple=True, help="A size that no input file gives.")
@click.option("--in", metavar="NAME=FILE|VALUE", multiple=True, help="An input from .npy or .png, or a param.")
@click.option("--out", metavar="NAME=FILE", multiple=True, help="Write an output as .npy or .png.")
@click.option("--type", metavar="T=DTYPE", multiple=True, help="Choose a generic type.")
@click.option("--bits", metavar="N", help="The pictures' depth, from 8 to 16, for `peak` and its kin and for the fill.")
@click.option(
    "--fill",
    type=click.Choice(["random", "antares"], case_sensitive=False),
    help="For inputs with no --in. Default: antares, which also prints digests, for Antares' programs; else random.",
)
@click.option("--check", is_flag=True, help="Compare the results with the cpu device's.")
@click.option("--bench", is_flag=True, help="Time the function.")
@click.option("--list", is_flag=True, help="Show the functions, and this machine's GPU runtimes and GPUs.")
@source_options
def command(paths: Sequence[Path], device: str | None, **options: Any) -> None:
    """Build a spec for this machine and run it.

    SPEC may also be a source, or a folder that was built for this OS. Inputs that aren't given get a seeded fill,
    which with --out takes --fill. With no SPEC, it takes Antares' program in COMPUTE_V1.

    \b
    Examples:
      aotpack run unsharp.yaml --in src=photo.png --in amount=2 --out dst=sharp.png
      aotpack run unsharp.yaml --device sim:gfx90a --check
      aotpack run matmul.yaml --size M=4096 --bench
    """
    # The options that remain are main's own.
    reading = {field.name: options.pop(field.name) for field in dataclasses.fields(SourceOptions)}
    _check_formats(options["in"], options["out"])
    paths = as_paths(antares.specs_or_program(paths, "SPEC..."), "SPEC")
    device = antares.device_for(paths, chosen_device(device).lower())
    package = prepare(paths, device, "exe", SourceOptions.checked(**reading))
    if package.is_program:
        if any(options.values()):
            raise click.UsageError(f"{paths[0]} has a main of its own: to give it arguments, build it and run main.exe")
        os.environ["AOTPACK_DEVICE"] = package.device
        raise SystemExit(_execute(package.program, [], None, statuses=range(256)))
    if not package.signatures and not options["list"]:
        hint = "annotate one to run it; or call them from Python, or through the header that `aotpack build` writes"
        raise Error(f"{paths[0]} has only kernels with no annotation, which don't say how to launch them", hint)
    signature = next((each for each in package.signatures if options["function"] in (None, each.name)), None)
    with scratch_folder() as scratch:
        pictures = None
        if signature and any(option.lower().endswith(".png") for option in options["in"] + options["out"]):
            from aotpack.commands.run.picture_files import PictureFiles

            pictures = PictureFiles(signature, options["type"], scratch, _note)
            options["in"] = list(map(pictures.input, options["in"]))
            options["out"] = list(map(pictures.output, options["out"]))
        words = as_words({"device": package.device, **options})
        status = _execute(package.program, words, pictures.in_users_terms if pictures else None)
        if pictures:
            pictures.write_outputs()  # even after a check that failed
        if status:
            if status == 1 and package.device == "auto" and not local_processors():
                _note("with no GPU, use --device sim or --device cpu")
            raise SystemExit(status)


def _check_formats(inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Main would refuse these too, but it would offer only .npy."""
    for name, _, file in (option.partition("=") for option in outputs):
        if file and not file.lower().endswith(_FORMATS):
            raise click.UsageError(f"the file for '{name}' is {file}, and its name must end in .npy or .png")
    for path in (Path(option.partition("=")[2]) for option in inputs):
        if path.suffix[1:2].isalpha() and path.suffix.lower() not in _FORMATS and path.is_file():
            with path.open("rb") as stream:
                if stream.read(len(_NPY_MAGIC)) != _NPY_MAGIC:
                    raise Error(
                        f"{path} is neither a .npy nor a .png file",
                        "convert a picture to PNG, or write an array with numpy.save",
                    )


def _note(line: str) -> None:
    click.echo(line, err=True)


def _execute(exe: Path, words: Sequence[str], reword: Callable[[str], str] | None, statuses: range = range(3)) -> int:
    """An ending that isn't among `statuses` is a crash."""
    try:
        process = subprocess.run([exe, *words], stderr=subprocess.PIPE if reword else None, check=False)
    except OSError as problem:
        raise Error(
            f"can't start {exe}: {problem.strerror}", "set AOTPACK_CACHE to a folder where programs may run"
        ) from None
    if reword:
        for line in process.stderr.decode("utf-8", "replace").splitlines():
            _note(reword(line))
    status = process.returncode
    if os.name != "nt" and status == -signal.SIGPIPE:  # the reader has gone, as `head` does
        return 1
    if status not in statuses:
        ending = f"signal {-status}" if status < 0 else f"status {status:#x}"
        raise Error(f"the package's {exe.name} ended with {ending}", "--device sim checks each memory access")
    return status
