"""Times the picture workloads beside Halide, under each of its GPU autoschedulers.

\b
  python -m benchmarks.halide_peers build halide/ [NAME]...           needs `pip install halide`, and no GPU
  python -m benchmarks.halide_peers run halide/ package/ [NAME]...    needs PyTorch, and `benchmarks.speed`'s package
"""

import time
from pathlib import Path

import click

from aotpack.compiler.translating import read_function
from benchmarks.speed.__main__ import SPECS, known_names
from benchmarks.speed.process import Worker

_SCHEDULERS = {
    "Anderson2021": {"parallelism": "132"},
    "Mullapudi2016": {"parallelism": "132", "experimental_gpu_schedule": "1"},
    "Li2018": {"parallelism": "132"},
}
_FOLDER = click.Path(file_okay=False, path_type=Path)


def _device_and_schedulers(rehearse: bool) -> tuple[str, list[str]]:
    return ("cpu", ["Li2018"]) if rehearse else ("cuda", list(_SCHEDULERS))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=_FOLDER)
@click.argument("names", nargs=-1, callback=known_names)
@click.option("--beam", default=32, show_default=True, help="For Anderson2021, whose time grows with it.")
@click.option("--patience", default=300.0, show_default=True, help="Seconds before an autoscheduler is given up.")
@click.option("--rehearse", is_flag=True, help="Build for the CPU, at the sizes of `run --rehearse`.")
def build(folder: Path, names: tuple[str, ...], beam: int, patience: float, rehearse: bool) -> None:
    """Writes NAME.AUTOSCHEDULER.so for each that succeeds. One that is there already stays."""
    from .compiling import compile_library
    from .pipelines import PIPELINES

    folder.mkdir(parents=True, exist_ok=True)
    device, labels = _device_and_schedulers(rehearse)
    for name in names or PIPELINES:
        program = read_function(SPECS[name]).variants[0]
        sizes = {size.name: value for size, value in program.aimed_sizes.items()}
        if rehearse:
            from benchmarks.speed import measuring  # noqa: F401  its peers register themselves
            from benchmarks.speed.registry import rehearsal_sizes

            sizes = rehearsal_sizes(name, sizes)
        known = {size: sizes[size.name] for size in program.sizes}
        *shapes, output = (
            [program.at(size, known) for size in each.shape] for each in (*program.inputs, program.outputs[0])
        )
        inputs = [(each.dtype, shape) for each, shape in zip(program.inputs, shapes, strict=True)]
        for label in labels:
            options = _SCHEDULERS[label] | ({"beam_size": str(beam)} if label == "Anderson2021" else {})
            path, started = folder / f"{name}.{label}.so", time.monotonic()
            if not path.exists():
                with Worker() as worker:
                    problem = worker.attempt(
                        compile_library, name, inputs, output, label, options, device, path, seconds=patience
                    )
                click.echo(f"{path.name}: {problem or 'built'} in {time.monotonic() - started:.0f} s")


@main.command()
@click.argument("folder", type=_FOLDER)
@click.argument("package", type=_FOLDER)
@click.argument("names", nargs=-1, callback=known_names)
@click.option("--rehearse", is_flag=True, help="On the CPU, at tiny sizes. The times mean nothing.")
def run(folder: Path, package: Path, names: tuple[str, ...], rehearse: bool) -> None:
    """Prints a table in µs, with aotpack's speed as a share of the fastest Halide's."""
    from benchmarks.speed import measuring
    from benchmarks.speed.registry import cases_of, rehearsed

    from .calling import measure

    device, labels = _device_and_schedulers(rehearse)
    click.echo(f"| Workload | aotpack | {' | '.join(labels)} | Against Halide |\n|---|{'--:|' * (len(labels) + 2)}")
    with Worker() as worker:
        for stated in cases_of(package, names):
            paths = [folder / f"{stated.name}.{label}.so" for label in labels]
            if stated.stated and any(map(Path.exists, paths)):
                case = rehearsed(stated) if rehearse else stated
                row = worker.attempt(measuring.measure, package, device, case, 1, False, seconds=60)
                ours = row if isinstance(row, str) else row.ours or row.problem
                times = [
                    worker.attempt(measure, package, device, case, path, seconds=30) if path.exists() else ""
                    for path in paths
                ]
                best = min((each for each in times if isinstance(each, float)), default=None)
                share = f"{best / ours:.0%}" if best and isinstance(ours, float) else ""
                cells = (f"{each:,.0f}" if isinstance(each, float) else each for each in (ours, *times))
                click.echo(f"| {case.name} | {' | '.join(map(str, cells))} | {share} |")


if __name__ == "__main__":
    main()
