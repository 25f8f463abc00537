"""Prints each workload's predicted time, and how far random respellings of it are from that.

\b
  python -m benchmarks.respelled [NAME]...
  python -m benchmarks.respelled --build package/ [NAME]...    to time with `python -m benchmarks.speed run package/`
"""

import tempfile
from pathlib import Path

import click

import aotpack
from aotpack.compiler.costs.forecast import forecast
from aotpack.compiler.passes import lower
from aotpack.compiler.translating import read_function
from aotpack.targets.machines import Machine, nearest_machine
from benchmarks.speed.__main__ import SPECS, known_names
from tests.support.respelling import UNRELATED, respell


def predicted_microseconds(spec: Path, machine: Machine) -> float:
    """Without the launch of a respelling's unrelated statement."""
    program = read_function(spec).variants[0]
    kernels = forecast(program, lower(program, machine=machine).plan, machine).kernels
    return sum(
        each.time.microseconds
        for each in kernels
        if not all(line.startswith(UNRELATED) for line in each.kernel.comment[:-1])
    )


def write_respelling(name: str, seed: int, folder: Path) -> Path:
    path = folder / str(seed) / f"{name}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(respell(SPECS[name].read_text(encoding="utf-8"), f"{name} {seed}"), encoding="utf-8")
    return path


@click.command(help=__doc__)
@click.argument("names", nargs=-1, callback=known_names)
@click.option("--gfx", default="H100", show_default=True, help="The card.")
@click.option("--seed", "seeds", type=int, multiple=True, default=(0, 1, 2), show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the respelled specs.")
@click.option(
    "--build", "package", type=click.Path(path_type=Path), help="Build the first seed's, and predict nothing."
)
def main(names: tuple[str, ...], gfx: str, seeds: tuple[int, ...], keep: Path | None, package: Path | None) -> None:
    machine, target, _ = nearest_machine(gfx)
    with tempfile.TemporaryDirectory() as temporary:
        folder = keep or Path(temporary)
        if package:
            specs = [write_respelling(name, seeds[0], folder) for name in names or SPECS]
            aotpack.build(specs, package, name="workloads", gfx=target.name, os="linux")
            return
        for name in names or SPECS:
            time = predicted_microseconds(SPECS[name], machine)
            others = (predicted_microseconds(write_respelling(name, seed, folder), machine) for seed in seeds)
            click.echo(f"{name:12}{time:9,.0f} µs " + "".join(f"{other / time - 1:+8.0%}" for other in others))


if __name__ == "__main__":
    main()
