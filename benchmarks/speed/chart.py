"""The stated sizes as an SVG bar chart."""

from collections.abc import Iterator
from html import escape

from .results import Row, Run

_SERIES = {"aotpack": "#d1342f", "torch.compile": "#3f6fb0", "PyTorch eager": "#a9bdd9"}
_WIDTH, _LEFT, _FULL_BAR, _TOP = 760, 110, 560, 70
_BAR, _GAP = 12, 12
_PITCH = len(_SERIES) * _BAR + _GAP


def chart(run: Run) -> str:
    rows = [row for row in run.rows if row.case.stated and row.peer]
    height = _TOP + len(rows) * _PITCH
    title = f"Speed on one {run.machine.card}, beside the fastest in each group. Longer is faster."
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" font-family="sans-serif">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(_LEFT, 22, title, size=13),
        *_legend(),
        *(element for index, row in enumerate(rows) for element in _group(row, _TOP + index * _PITCH)),
        "</svg>",
    ]
    return "\n".join(elements) + "\n"


def _legend() -> Iterator[str]:
    for index, (label, colour) in enumerate([*_SERIES.items(), ("a copy of the same bytes", "black")]):
        left = _LEFT + index * 130
        yield _box(left, 38, _BAR if label in _SERIES else 2, _BAR, colour)
        yield _text(left + _BAR + 5, 48, label, size=12)


def _group(row: Row, top: int) -> Iterator[str]:
    times = (row.ours, row.compiled, row.eager)
    floor = row.floor if row.case.target.of == "floor" else None
    fastest = min(filter(None, (*times, floor)))
    yield _text(10, top + 2 * _BAR - 2, row.case.name, size=13)
    for index, (time, colour) in enumerate(zip(times, _SERIES.values(), strict=True)):
        length, y = _FULL_BAR * fastest / time if time else 0, top + index * _BAR
        yield _box(_LEFT, y, length, _BAR - 1, colour)
        yield _text(_LEFT + _FULL_BAR + 10, y + _BAR - 2, f"{time:,.0f} µs" if time else "failed", size=10)
    if floor:
        yield _box(_LEFT + _FULL_BAR * fastest / floor, top - 2, 2, len(times) * _BAR + 3, "black")


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, size: int) -> str:
    return f'<text x="{x}" y="{y}" font-size="{size}">{escape(text)}</text>'
