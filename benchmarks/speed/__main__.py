"""Checks the workloads on a GPU, and times them beside PyTorch and a device copy.

\b
  python -m benchmarks.speed build package/ [NAME]...     on any machine
  python -m benchmarks.speed run package/ [NAME]...       on the GPU's; needs PyTorch, and not aotpack's compiler
"""

import os
import tempfile
import time
import traceback
from pathlib import Path

import click

import aotpack
from aotpack.errors import did_you_mean

from . import report
from .results import Run

SPECS = {spec.stem: spec for spec in sorted(Path(__file__).parent.parent.glob("*/*.yaml"))}


def known_names(_context: click.Context, _parameter: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name not in SPECS:
            raise click.BadParameter(f"there is no {name}.yaml; {did_you_mean(name, SPECS) or 'see benchmarks/'}")
    return names


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("package", type=click.Path(path_type=Path))
@click.argument("names", nargs=-1, callback=known_names)
@click.option("--gfx", default="nvidia", show_default=True)
def build(package: Path, names: tuple[str, ...], gfx: str) -> None:
    """Builds the specs in benchmarks/*/ with their default schedules. One that fails is left out."""
    specs = [SPECS[name] for name in names or SPECS]
    if not _builds(specs, package, gfx):
        with tempfile.TemporaryDirectory() as trial:
            good = [spec for spec in specs if len(specs) > 1 and _builds([spec], Path(trial, spec.stem), gfx)]
        if good:
            _builds(good, package, gfx)
        raise click.ClickException(f"left out: {' '.join(spec.stem for spec in specs if spec not in good)}")


def _builds(specs: list[Path], package: Path, gfx: str) -> bool:
    try:
        aotpack.build(specs, package, name="workloads", gfx=gfx, os="linux")
    except Exception:
        traceback.print_exc(limit=-3)
        return False
    return True


@main.command()
@click.argument("package", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, callback=known_names)
@click.option("--out", type=click.Path(path_type=Path), default="build/speed", show_default=True, help="For results.")
@click.option("--stated-only", is_flag=True, help="Time only each spec's own sizes.")
@click.option("--jobs", type=click.IntRange(1), default=min(os.cpu_count() or 1, 16), help="Processes that compile.")
@click.option("--rehearse", is_flag=True, help="Go through it all on the CPU, at tiny sizes. The times mean nothing.")
@click.option("--no-peers", is_flag=True, help="Time only aotpack and the copy. Results are still checked.")
@click.option("--patience", default=120.0, show_default=True, help="Seconds before a case is given up.")
def run(
    package: Path,
    names: tuple[str, ...],
    out: Path,
    stated_only: bool,
    jobs: int,
    rehearse: bool,
    no_peers: bool,
    patience: float,
) -> None:
    """Writes the tables and the chart of docs/speed.md, and fails if a result is wrong."""
    from .registry import cases_of
    from .workers import Workers

    started = time.monotonic()
    cases = [case for case in cases_of(package, names) if case.stated or not stated_only]
    with Workers(package, min(jobs, len(cases)), rehearse, patience) as workers:
        if not no_peers:
            workers.prepare(cases)
            click.echo(f"compiled {len(cases)} peers in {time.monotonic() - started:.0f} s", err=True)
        results = Run(workers.machine(), [])
        click.echo(report.heading(results.machine) + "\n\n" + report.COLUMNS)
        for case in cases:
            results.rows.append(workers.measure(case, results.machine))
            click.echo(report.row(results.rows[-1]))
            report.write(results, out)
    click.echo(f"\n{report.verdict(results)} Took {time.monotonic() - started:.0f} s, and wrote {out}.")
    if any(row.problem for row in results.rows):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
