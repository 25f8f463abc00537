"""About how many registers a thread's task holds at once."""

import math

from aotpack.compiler.ir.expr import reads
from aotpack.compiler.schedules.tiles import rows
from aotpack.compiler.schedules.tiles.regions import Region, Scope, Task
from aotpack.compiler.schedules.tiles.rows import WORD, Loading

_OWN = 28  # for addresses, counters and values on their way


def registers(task: Task, result_bytes: float) -> int:
    """A point's results are kept to the end, and take the place of values that are done with."""
    results = math.prod(task.tile.sizes) * result_bytes / WORD
    peak = _peak(task.scope, task)
    return _OWN + round(max(peak, results) + min(peak, results) / 4)


def _peak(scope: Scope, task: Task) -> float:
    """Regions that are computed whole take turns, and then all those that are swept have one together."""
    swept = [region for region in scope.regions if region.swept is not None and not region.loop]
    whole = [region for region in scope.regions if region.swept is None or region.loop]
    turns = {region: n for n, region in enumerate(whole)}

    def turn_of(reader: Region) -> int:
        if reader.loop is scope:
            return len(whole)
        while reader.scope is not scope:
            reader = reader.scope.totals[-1]
        return turns.get(reader.loop.totals[-1] if reader.loop else reader, len(whole))

    held = [0.0] * (len(whole) + 1)
    for region in whole:
        last = len(whole) if region in task.results else max(turn_of(reader) for reader, _ in region.readers)
        words = _words(region, task)
        for turn in range(turns[region.loop.totals[0] if region.loop else region], last):
            held[turn] += words
        # A reader that has finished with an element frees it for its own, unless it comes round again.
        comes_again = whole[last].loop if last < len(whole) else not swept
        held[last] += words * (1 if comes_again else 0.6)
        if region.stage.fetch and rows.loading(region, task.multiples) is not Loading.ELEMENTS:
            held[turns[region]] += 2 * region.points / rows.row_width(region)  # each row's address
        if region.loop and region is region.loop.totals[-1]:
            held[turns[region]] += _peak(region.loop, task)
    for region in swept:
        held[-1] += _words(region, task) * _share_in_use(region)
    return max(held) + _loose_words(scope)


def _share_in_use(region: Region) -> float:
    """Of a swept region: from the newest slice back to the oldest that a reader still needs."""
    along = region.swept or 0
    span = region.spans[along]
    lags = (
        span.high - wanted[along].low - reader.spans[reader.swept or 0].count + 1 for reader, wanted in region.readers
    )
    return min((max(lags, default=0) + 0.4) / span.count, 1)


def _loose_words(scope: Scope) -> float:
    """Elements that are loaded where they're used, such as weights, and kept for the next slice."""
    total = 0
    for region in (*scope.regions, *scope.totals):
        if region.works_in is scope and not region.is_copy and not region.stage.fetch:
            spans, along = region.spans_by_axis, region.stage.axes[region.swept] if region.swept is not None else None
            kept = (axes for read, axes in region.stage.loose_reads.items() if read.tensor.values is None)
            words = (min(math.prod(spans[var].count for var in axes if var is not along), 64) for axes in kept)
            # What data has chosen takes an address and a weight, besides the element on its way.
            total += sum(words) * (4 if any(reads(*read.indices) for read in region.stage.loose_reads) else 1)
    return total


def _words(region: Region, task: Task) -> float:
    size = region.stage.tensor.dtype.size
    is_packed = rows.loading(region, task.multiples) is not Loading.ELEMENTS
    return region.points * (size if is_packed else max(size, WORD)) / WORD
