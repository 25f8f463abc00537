"""A run as Markdown, JSON and a chart."""

import json
from dataclasses import asdict
from pathlib import Path

from .chart import chart
from .results import LEVEL_WITH_PEER, Machine, Row, Run, Target

COLUMNS = (
    "| Workload | Sizes | Ours | Floor | Eager | Compiled | Of the floor | Of the peer | Target | Met |\n"
    "|---|---|--:|--:|--:|--:|--:|--:|---|---|"
)


def write(run: Run, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document = {**asdict(run.machine), "rows": [{**asdict(each), "met": each.met} for each in run.rows]}
    files = {"speed.md": markdown(run), "speed.json": json.dumps(document, indent=1) + "\n", "speed.svg": chart(run)}
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def markdown(run: Run) -> str:
    paragraphs = [heading(run.machine), verdict(run)]
    for title, stated in (("At the stated sizes:", True), ("At other sizes:", False)):
        if rows := [row(each) for each in run.rows if each.case.stated == stated]:
            paragraphs += [title, "\n".join([COLUMNS, *rows])]
    return "\n\n".join(paragraphs) + "\n"


def heading(machine: Machine) -> str:
    return (
        f"{machine.card}, PyTorch {machine.torch_version}. A device copy moves {machine.copy_rate:,.0f} GB/s. "
        "Times are in µs, and shares are of speed."
    )


def verdict(run: Run) -> str:
    failed = sum(each.problem is not None for each in run.rows)
    met = f"{sum(each.met for each in run.rows)} of {len(run.rows)} targets are met"
    return f"{met}, and {failed} cases failed." if failed else f"{met}."


def row(result: Row) -> str:
    case = result.case
    problem = result.problem and "failed: " + " ".join(result.problem.replace("|", "/").split())[:200]
    cells = [
        case.name,
        " ".join(f"{name}={size}" for name, size in case.sizes.items()),
        *(_time(time) for time in (result.ours, result.floor, result.eager, result.compiled)),
        *(_share(share) for share in (result.share("floor"), result.share("peer"))),
        _target(case.target),
        problem or ("yes" if result.met else "**no**"),
    ]
    return f"| {' | '.join(cells)} |"


def _time(time: float | None) -> str:
    return "" if time is None else f"{time:,.{1 if time < 100 else 0}f}"


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}" if share < 2 else f"{share:.1f}x"


def _target(target: Target) -> str:
    if target == Target(LEVEL_WITH_PEER, "peer"):
        return "level with the peer"
    return f"{_share(target.share)} of the {target.of}"
