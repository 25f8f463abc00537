"""Writes specs in which each kind of statement feeds each other kind. Every link takes a matrix and gives one."""

import itertools
from dataclasses import dataclass

from tests.support.oracle.random_programs import Program


@dataclass(frozen=True)
class Link:
    """In its statements, `{a}` is its source, with `{R}` rows and `{C}` columns, and `{t}` its target."""

    statements: tuple[str, ...]
    shape: tuple[str, str] = ("{R}", "{C}")
    inputs: tuple[str, ...] = ()  # the shape of `{t}_w`, if it has one
    work: tuple[str, ...] = ("{R}", "{C}")
    rule: str | None = None  # for the source
    scatters: bool = False


LINKS = {
    "map": Link(("{t}[i, j] = {a}[i, j] * {t}_w[j] - {a}[i, j]",), inputs=("{C}",)),
    "transpose": Link(("{t}[j, i] = {a}[i, j] + 1",), shape=("{C}", "{R}")),
    "stencil": Link(
        ("{t}[i, j] +=! {a}[i + u, j + v] where i in {R}, j in {C}, u in range(-1, 2), v in range(-1, 2)",),
        work=("{R}", "{C}", "9"),
        rule="clamp",
    ),
    "rows": Link(("{t}_top[i] >=! {a}[i, j]", "{t}[i, j] = {t}_top[i] - {a}[i, j]")),
    "columns": Link(("{t}_sum[j] +=! {a}[i, j]", "{t}[i, j] = {t}_sum[j] + {a}[i, j]")),
    "product": Link(
        ("{t}[i, j] +=! {a}[i, k] * {t}_w[k, j]",), ("{R}", "P"), inputs=("{C}", "P"), work=("{R}", "{C}", "P")
    ),
    "convolution": Link(
        ("{t}[f, j] +=! {a}[c, j + u - 1] * {t}_w[f, c, u] where j in {C}",),
        shape=("F", "{C}"),
        inputs=("F", "{R}", "3"),
        work=("{R}", "{C}", "F", "3"),
        rule="zero",
    ),
    # No proof shows that these indices are in range, so an alarm watches them.
    "gather": Link(("{t}[i, j] = {a}[i, int64({t}_w[j]) % {C} ^ 0]",), inputs=("{C}",)),
    "scatter": Link(("{t}[i, int64({t}_w[j]) % {C} ^ 0] +=. {a}[i, j]",), inputs=("{C}",), scatters=True),
}


def every_pair(random):
    """The kinds in an order in which each follows each once, itself too."""
    unused = {kind: random.sample(list(LINKS), len(LINKS)) for kind in LINKS}
    path, circuit = [next(iter(LINKS))], []
    while path:
        if unused[path[-1]]:
            path.append(unused[path[-1]].pop())
        else:
            circuit.append(path.pop())
    return circuit


def chained_programs(random, length):
    order = every_pair(random)
    types = itertools.cycle(["uint16", "float32", "int16", "float32", "uint8"])
    for start in range(0, len(order) - 1, length - 1):
        yield _program(order[start : start + length], next(types))


def _program(kinds, type):
    spec = {"name": "_".join(kinds), "types": {}, "inputs": {"t0": f"{type}[H, W]"}, "params": {}, "edges": {}}
    spec |= {"outputs": {}, "sizes": {"H": 512, "W": 512}, "compute": []}
    names, shapes, work = {"R": "H", "C": "W"}, [("H", "W")], []

    def filled(texts):
        return tuple(text.format(**names) for text in texts)

    for number, link in enumerate(map(LINKS.get, kinds)):
        names |= {"a": f"t{number}", "t": f"t{number + 1}"}
        spec["compute"] += filled(link.statements)
        work.append(filled(link.work))
        if link.inputs:
            shapes.append(filled(link.inputs))
            spec["inputs"][f"{names['t']}_w"] = f"{type}[{', '.join(shapes[-1])}]"
        if link.rule:
            spec["edges"][names["a"]] = link.rule
        spec["sizes"] |= {size: 512 for size in ("P", "F") if size in link.shape}
        names["R"], names["C"] = filled(link.shape)
        if link.scatters:
            spec["outputs"][names["t"]] = f"{type if type == 'float32' else 'int64'}[{names['R']}, {names['C']}]"
    spec["outputs"].setdefault(names["t"], None)
    return Program(spec, shapes + work)
