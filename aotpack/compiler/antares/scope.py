"""What a program's statements share: its tensors, its run-time sizes and params, and the conditions on a call."""

from collections.abc import Sequence

from aotpack.compiler.antares.declarations import Array, Extent, require_name
from aotpack.compiler.antares.envelope import Envelope
from aotpack.compiler.antares.graph import Graph
from aotpack.compiler.antares.macros import read_macros
from aotpack.compiler.antares.terms import Term
from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Const, Expr, Number, Read, Tensor, Var
from aotpack.compiler.ir.facts import Facts
from aotpack.compiler.ir.intervals import Intervals
from aotpack.compiler.language import syntax, values
from aotpack.compiler.language.bounds import Bounds, Place
from aotpack.compiler.language.source import Span, SpecError
from aotpack.interface.dtypes import DType

_OUT_OF_RANGE = "Antares reads past the tensor here; narrow the range with `where`, or guard the read with `.when`"


class Scope:
    """With `frozen`, named sizes and `alter` keep the values that they are written with, as they do in Antares."""

    def __init__(self, envelope: Envelope, graph: Graph, frozen: bool) -> None:
        self._frozen = frozen
        self._arguments = {array.name for array in graph.inputs + graph.outputs}
        self.macros = read_macros(envelope.defines)
        self.tensors: dict[Array, Tensor] = {}
        self.sizes: dict[Var, int] = {}
        self.params: dict[Var, Number] = {}
        self._named: dict[str, Var] = {}

        # A call tells a size by a dimension that has it. Any other is a param.
        arrays = [(array, envelope.inputs_span) for array in graph.inputs]
        arrays += [(step.target, step.statement.span) for step in graph.steps if step.target in graph.outputs]
        for array, span in arrays:
            for extent in array.shape:
                if extent.name and extent.name not in self._named and not frozen:
                    self.sizes[self._define(extent.name, DType.INT64, span)] = extent.value
                self.extent(extent, span)
        self.facts = Facts.about(self.sizes)
        self.bounds = Bounds(self.facts, self.params.keys(), {}, None, forgiving=True)
        self._is_huge = any(not DType.INT32.holds(0, each.value) for array, _ in arrays for each in array.shape)
        for array in graph.inputs:
            dtype = array.declared_type
            assert dtype
            shape = self.shape(array, envelope.inputs_span)
            is_bool = dtype is DType.BOOL
            self.tensors[array] = Tensor(array.name, DType.UINT8 if is_bool else dtype, shape, holds_truths=is_bool)

    def shape(self, array: Array, span: Span) -> tuple[Expr, ...]:
        return tuple(self.extent(extent, span) for extent in array.shape)

    def extent(self, extent: Extent, span: Span) -> Expr:
        if extent.name is None:
            return build.const(extent.value)
        dtype = DType.INT32 if DType.INT32.holds(0, extent.value) else DType.INT64
        return self.alter(extent.name, Term(build.const(extent.value), dtype), span).at(DType.INT64)

    def alter(self, name: str, default: Term, span: Span) -> Term:
        """The run-time value of that name, of the default's type."""
        if not isinstance(default.expr, Const):
            raise SpecError(span, "only a constant can be altered", "write alter(`name:1.5`)")
        if self._frozen:
            return default
        passed = values.widened(default.dtype) if default.dtype.is_float else default.dtype
        if name not in self._named:
            self.params[self._define(name, passed, span)] = default.expr.value
        var = self._named[name]
        if (earlier := self.sizes.get(var, self.params.get(var))) != default.expr.value:
            message = f"'{name}' is {default.expr.value} here, and {earlier} elsewhere"
            raise SpecError(span, message, "give them one value, or two names")
        return (Term(var, DType.INT32) if var in self.sizes else Term.of(var)).cast(default.dtype)

    def dtype(self, array: Array) -> DType:
        return array.declared_type or self.tensors[array].dtype

    def as_declared(self, axes: Sequence[Axis]) -> Intervals | None:
        """What Antares' int32 arithmetic on axes would see. None where int32 couldn't even index the tensors."""
        known = {
            var: (int(value), int(value)) for var, value in (self.sizes | self.params).items() if var.dtype.is_integer
        }
        return None if self._is_huge else Intervals(known).within(axes)

    def read(self, array: Array, indices: Sequence[Expr], spans: Sequence[Span], place: Place) -> Term:
        tensor = self.tensors[array]
        names = tuple(syntax.Name("", span) for span in spans)
        written = syntax.Subscript(syntax.Name(array.name, spans[0]), names, spans[0].to(spans[-1]))
        try:
            confined, present = self.bounds.confine(written, indices, tensor.shape, place)
        except SpecError as error:
            raise SpecError(error.span, error.message, _OUT_OF_RANGE) from None
        element = build.select(present, Read(tensor, confined), build.const(0, tensor.dtype))
        return Term.of(values.truth(element) if tensor.holds_truths else element)

    def _define(self, name: str, dtype: DType, span: Span) -> Var:
        require_name(name, span)
        if name in self._arguments:
            raise SpecError(span, f"'{name}' is also a tensor", "give the run-time value another name")
        self._named[name] = Var(name, dtype)
        return self._named[name]
