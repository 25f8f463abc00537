"""A run as the files of docs/speed.md, and as JSON."""

import csv
import io
import json
from dataclasses import asdict
from pathlib import Path

from .chart import chart
from .results import Machine, Row, Run

_TITLES = ("Workload", "Sizes", "aotpack", "Copy", "Eager", "Compiled", "Against the copy", "Against PyTorch")
COLUMNS = f"| {' | '.join(_TITLES)} |\n|---|---|--:|--:|--:|--:|--:|--:|"


def write(run: Run, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document = {**asdict(run.machine), "rows": [{**asdict(each), "met": each.met} for each in run.rows]}
    files = {
        "speed.md": _markdown(run),
        "speed.svg": chart(run),
        "speed-other-sizes.csv": _other_sizes(run),
        "speed.json": json.dumps(document, indent=1) + "\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def heading(machine: Machine) -> str:
    return (
        f"{machine.card}, PyTorch {machine.torch_version}. A device copy moves {machine.copy_rate:,.0f} GB/s. "
        "Times are in µs."
    )


def verdict(run: Run) -> str:
    """For whoever changes a schedule. The manual has only the figures."""
    missed = [f"{each.case.name} at {_sizes(each)}" for each in run.rows if each.met is False]
    unjudged = sum(each.met is None for each in run.rows)
    return (
        f"{unjudged} had no peer to be judged by. " * bool(unjudged)
        + f"Short of its target: {'; '.join(missed) or 'none'}."
    )


def row(result: Row) -> str:
    return f"| {' | '.join(_cells(result))} |"


def _markdown(run: Run) -> str:
    return "\n".join([heading(run.machine), "", COLUMNS, *(row(each) for each in run.rows if each.case.stated), ""])


def _other_sizes(run: Run) -> str:
    text = io.StringIO()
    rows = (_cells(each) for each in run.rows if not each.case.stated)
    csv.writer(text, lineterminator="\n").writerows([_TITLES, *rows])
    return text.getvalue()


def _cells(result: Row) -> list[str]:
    problem = result.problem and "failed: " + " ".join(result.problem.replace("|", "/").split())[:200]
    return [
        result.case.name,
        _sizes(result),
        problem or _time(result.ours),
        *map(_time, (result.floor, result.eager, result.compiled)),
        *map(_share, (result.share("floor"), result.share("peer"))),
    ]


def _sizes(result: Row) -> str:
    return " ".join(f"{name}={size}" for name, size in result.case.sizes.items())


def _time(time: float | None) -> str:
    return "" if time is None else f"{time:,.{1 if time < 100 else 0}f}"


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}" if share < 2 else f"{share:.1f}x"
