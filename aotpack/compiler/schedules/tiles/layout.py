"""Completes a plan from its last pass back: each earlier pass covers what the later ones read from shared memory."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from aotpack.compiler.ir.expr import Expr
from aotpack.compiler.lowering.limits import SHARED_BYTES
from aotpack.compiler.schedules.tiles.climbing import Request, Sharing, best_tiles
from aotpack.compiler.schedules.tiles.forms import Span
from aotpack.compiler.schedules.tiles.plans import Pass, Plan, over_turns
from aotpack.compiler.schedules.tiles.regions import Scope
from aotpack.compiler.schedules.tiles.stages import Graph, Stage
from aotpack.targets.machines import Machine

_MANY = 1 << 10


class _NoRoomError(Exception):
    pass


@functools.lru_cache(maxsize=1 << 12)
def nearest(outputs: tuple[Stage, ...], shared: Sharing) -> Sharing:
    """Those of the shared stages that these read with none in between."""
    found, seen, pending = set(), set(), [use.stage for stage in outputs for use in stage.uses.values()]
    while pending:
        if (stage := pending.pop()) in shared:
            found.add(stage)
        elif stage not in seen:
            seen.add(stage)
            pending += (use.stage for use in stage.uses.values())
    return frozenset(found)


@dataclass(frozen=True)
class Layout:
    graph: Graph
    machine: Machine
    shared: Sharing
    last: Pass
    threads: int
    unrolled_taps: int | None

    def plan(self) -> Plan | None:
        try:
            plan = Plan(self.graph, self.threads, self._phases())
        except _NoRoomError:
            return None
        # A source planned for one vendor may be compiled for the other.
        return plan if plan.shared_bytes <= SHARED_BYTES else None

    def _phases(self) -> tuple[tuple[Pass, ...], ...]:
        wanted: dict[Stage, list[Span]] = {}
        phases: list[tuple[Pass, ...]] = [(self.last,)]
        waiting = [stage for stage in self.graph.stages if stage in self.shared]
        while waiting:
            for each in phases[0]:
                self._gather(each, wanted)
            below = {stage for each in waiting for stage in nearest((each,), self.shared)}
            siblings: dict[object, list[Stage]] = {}
            for stage in (stage for stage in waiting if stage not in below):
                self._make_room_for_edges(stage, wanted[stage])
                key = tuple((frozenset(span.base.items()), span.count // 8) for span in wanted[stage])
                siblings.setdefault(key, []).append(stage)
            phases.insert(
                0, tuple(self._pass(tuple(each), [*map(wanted.__getitem__, each)]) for each in siblings.values())
            )
            waiting = [stage for stage in waiting if stage in below]
        return tuple(phases)

    def _gather(self, reader: Pass, wanted: dict[Stage, list[Span]]) -> None:
        loops = self.last.task.loops
        for region in (region for region in reader.task.regions if region.is_copy):
            spans = reader.reach(region)
            spans = spans if reader is self.last else over_turns(spans, reader.task.loops)
            # A value for each tap would never fit, nor would a window of any size. Those are made a turn at a time.
            is_per_tap = any(span.base and span.base.keys() <= loops.keys() for span in spans)
            if not is_per_tap and all(
                loops[symbol].is_fixed for span in spans for symbol in span.base if symbol in loops
            ):
                spans = over_turns(spans, loops)
            for own, span in zip(wanted.setdefault(region.stage, spans), spans, strict=True):
                if own.base != span.base or (reader is not self.last and span.base.keys() & reader.task.loops.keys()):
                    raise _NoRoomError
                own.cover(span)

    def _make_room_for_edges(self, stage: Stage, spans: list[Span]) -> None:
        """Widens the spans until each point outside the picture has with it the point that stands for it."""
        for axis, span in zip(stage.axes, spans, strict=True):
            if axis in stage.edges:
                rule, size = stage.edges[axis]
                ends = zip(self.last.spans, self.graph.axes, strict=True)
                block = next((own for own, result in ends if own.base == span.base and result.stop is size), None)
                if not block or self._loop_of(spans):
                    raise _NoRoomError
                reach = 0 if rule == "clamp" else max(-span.low, span.high - block.high)
                span.cover(Span({}, -reach, block.high + reach))

    def _loop_of(self, spans: Sequence[Span]) -> Scope | None:
        """Every thread of the block must take each of its turns, since they have barriers."""
        last = self.last
        symbols = {symbol for span in spans for symbol in span.base}
        scopes = {loop.scope for symbol, loop in last.task.loops.items() if symbol in symbols}
        if scopes and (len(scopes) > 1 or last.items != self.threads or any(each.depth > 1 for each in scopes)):
            raise _NoRoomError
        return next(iter(scopes), None)

    def _pass(self, outputs: tuple[Stage, ...], wanted: Sequence[list[Span]]) -> Pass:
        spans = [
            Span(each[0].base, min(one.low for one in each), max(one.high for one in each))
            for each in zip(*wanted, strict=True)
        ]
        if math.prod(span.count for span in spans) * sum(stage.tensor.dtype.size for stage in outputs) > SHARED_BYTES:
            raise _NoRoomError
        within = self._loop_of(spans)
        fixed = tuple(None if span.base or span.low else span.count for span in spans)
        extents = tuple(
            span.count if span.count <= 2 or count else _MANY for span, count in zip(spans, fixed, strict=True)
        )
        request = Request(
            self.graph, outputs, nearest(outputs, self.shared), False, fixed, extents, unrolled_taps=self.unrolled_taps
        )
        steps: dict[Expr, int] = {
            origin: span.count for origin, span in zip(self.last.task.origins, self.last.spans, strict=True)
        }
        found = []
        for task, used in best_tiles(request, self.machine):
            covered = []
            for origin, size, span in zip(task.origins, task.tile.sizes, spans, strict=True):
                period = task.periods.get(origin, 1)
                low = span.low - span.low % period
                if all(count * steps.get(symbol, 1) % period == 0 for symbol, count in span.base.items()):
                    covered.append(Span(span.base, low, span.high + (low - span.high - 1) % size))
            found += [Pass(task, used, tuple(covered), within)] if len(covered) == len(spans) else []
        if not found:
            raise _NoRoomError
        # Threads that have no tile in the last round wait at the barrier, while other blocks run.
        return min(
            found, key=lambda each: (each.items + -each.items % self.threads / 2) * each.usage.clocks(self.machine)
        )
