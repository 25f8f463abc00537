"""Counts arithmetic as a compiler leaves it: constants folded, equal values made once, and invariants hoisted."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from aotpack.compiler.costs import samples
from aotpack.compiler.costs.instructions import instructions
from aotpack.compiler.costs.samples import Lanes, Reach
from aotpack.compiler.ir.expr import Const, Number, Op
from aotpack.compiler.ir.operations import plain_form
from aotpack.interface.dtypes import DType


@dataclass(eq=False)
class Value:
    lanes: Lanes
    depth: int = 0  # of the innermost rolled loop in which it changes
    registers: float = 0
    constant: Number | None = None  # if the compiler knows it
    made: int = 0
    last_used: int = 0
    holder: "Value | None" = None  # whose registers it is in: a pack, or the index that it is `offset` from
    offset: int = 0
    joins_a_sum: bool = False  # its instruction has room to add one more integer


@dataclass
class _Loop:
    times_entered: float
    held: set[Value] = field(default_factory=set)  # from outside, and so alive all through it


class Values:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.pipes: defaultdict[str, float] = defaultdict(float)
        self._all: list[Value] = []
        self._available: dict[Hashable, Value] = {}
        self._constants: dict[Number, Value] = {}
        self._loops: list[_Loop] = []

    def __len__(self) -> int:
        return len(self._all)

    @property
    def depth(self) -> int:
        return len(self._loops)

    def times(self, depth: int) -> float:
        return self._loops[depth].times_entered if depth < self.depth else self.reach.times

    def charge(self, pipes: Mapping[str, float], depth: int | None = None) -> None:
        times = self.reach.times if depth is None else self.times(depth)
        for pipe, count in pipes.items():
            self.pipes[pipe] += count * times

    def constant(self, number: Number) -> Value:
        if number not in self._constants:
            self._constants[number] = Value(number, constant=number)
        return self._constants[number]

    def new(self, lanes: Lanes, size: float, depth: int | None = None) -> Value:
        """Of `size` bytes. What is the same in every thread takes no thread's registers."""
        registers = max(size / 4, 1) if size and (lanes is None or isinstance(lanes, list)) else 0
        self._all.append(Value(lanes, self.depth if depth is None else depth, registers, None, len(self), len(self)))
        return self._all[-1]

    def use(self, *values: Value) -> None:
        for value in values:
            value = value.holder or value
            value.last_used = len(self)
            if value.depth < self.depth:
                self._loops[value.depth].held.add(value)

    def once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._available:
            self._available[key] = make()
        return self._available[key]

    def operate(self, op: Op, args: Sequence[Value]) -> Value:
        name, source = plain_form(op.name), op.args[0].dtype if op.args else op.dtype
        if args and all(arg.constant is not None for arg in args):
            result = samples.apply(op.name, [arg.lanes for arg in args], source, op.dtype)
            return self.constant(0.5 if result is None or isinstance(result, list) else result)
        if name in ("add", "sub") and op.dtype.is_integer:
            return self._sum(op, *args, sign=1 if name == "add" else -1)
        if name == "mul" and op.dtype.is_integer and any(arg.constant in (0, 1) for arg in args):
            factor, other = sorted(args, key=lambda arg: arg.constant is None)
            return other if factor.constant else factor
        if name == "convert" and op.dtype is DType.INT64 and source is DType.INT32:
            return args[0]
        return self._compute(op, args)

    def _sum(self, op: Op, left: Value, right: Value, *, sign: int) -> Value:
        """Constants move to the end, where an address takes them for nothing."""
        (first, start), (second, step) = self._split(left), self._split(right)
        base = first if second.constant == 0 else second if first.constant == 0 and sign > 0 else None
        base, offset = base or self._compute(op, [first, second]), start + sign * step

        def moved() -> Value:
            lanes = samples.apply("add", [base.lanes, offset], op.dtype, op.dtype)
            return Value(lanes, base.depth, holder=base, offset=offset)

        return self.once(("offset", base, offset), moved) if offset else base

    def _split(self, value: Value) -> tuple[Value, int]:
        if value.constant is not None:
            return self.constant(0), int(value.constant)
        return (value.holder, value.offset) if value.holder and value.offset else (value, 0)

    def _compute(self, op: Op, args: Sequence[Value]) -> Value:
        def make() -> Value:
            depth = max((arg.depth for arg in args), default=0)
            source = op.args[0].dtype if op.args else op.dtype
            lanes = samples.apply(op.name, [arg.lanes for arg in args], source, op.dtype) if args else None
            known = [
                Const(arg.constant, own.dtype) if arg.constant is not None else own
                for arg, own in zip(args, op.args, strict=True)
            ]
            pipes = instructions(Op(op.name, tuple(known), op.dtype))
            name = plain_form(op.name) if op.dtype.is_integer else ""
            joined = next((arg for arg in args if arg.joins_a_sum and arg.depth == depth and name == "add"), None)
            if joined:
                joined.joins_a_sum = False
            else:
                self.charge({**pipes, "issue": sum(pipes.values())}, depth)
            self.use(*args)
            value = self.new(lanes, op.dtype.size * (op.dtype is not DType.BOOL), depth)
            value.joins_a_sum = not joined and name in ("add", "mul", "shift_left")
            return value

        return self.once((op.name, op.dtype, *args), make)

    @contextlib.contextmanager
    def within(self, reach: Reach, *, loop: bool = False) -> Iterator[None]:
        """A branch or a rolled loop, whose values aren't there after it."""
        outer, available = self.reach, len(self._available)
        if loop:
            self._loops.append(_Loop(outer.times))
        self.reach = reach
        yield
        self.reach = outer
        while len(self._available) > available:
            self._available.popitem()
        if loop:
            self.use(*self._loops.pop().held)

    def most_registers(self) -> float:
        """Alive at once, in the order of the source."""
        changes = [0.0] * (len(self) + 1)
        for value in self._all:
            changes[value.made] += value.registers
            changes[value.last_used] -= value.registers
        return max(itertools.accumulate(changes))
