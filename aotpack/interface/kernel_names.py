"""Plain identifiers for C++'s qualified, templated and overloaded names, for C and for Python."""

import re
from collections import Counter
from collections.abc import Sequence

from aotpack.interface.kernels import Array, Enum, Kernel, Pointer, Scalar, Struct, Type, Variable


def flat_name(name: str) -> str:
    """`image::blur<float, -3>` gives `image_blur_float_minus3`."""
    return "_".join(re.findall(r"[A-Za-z0-9]+", name.replace("-", " minus").replace("*", " ptr")))


def flat_names(things: Sequence[Kernel | Variable]) -> list[str]:
    """All different. Overloads get the types in which they differ, and what is still alike gets a number."""
    names = [flat_name(thing.name) or "unnamed" for thing in things]
    groups = {name: [thing for thing, other in zip(things, names, strict=True) if other == name] for name in names}
    names = ["_".join([name, *_telling_types(thing, groups[name])]) for thing, name in zip(things, names, strict=True)]
    counts, taken = Counter(names), set(names)
    for index, name in enumerate(names):
        if counts[name] > 1:
            names[index] = next(each for n in range(1, len(taken) + 2) if (each := f"{name}_{n}") not in taken)
            taken.add(names[index])
    return names


def spelling(type_: Type | None) -> str:
    """For people, as in `const float32*`."""
    match type_:
        case Scalar(dtype):
            return dtype.value
        case Pointer(Pointer() as target, True):
            return f"{spelling(target)} const*"
        case Pointer(target, to_const):
            return f"{'const ' * to_const}{spelling(target)}*"
        case Array(element, count):
            inner, bracket, rest = spelling(element).partition("[")
            return f"{inner}[{count}]{bracket}{rest}"
        case Struct(name) | Enum(name):
            return name
    return "void"


def declaration(kernel: Kernel) -> str:
    return f"{kernel.name}({', '.join(f'{spelling(each.type)} {each.name}' for each in kernel.parameters)})"


def _telling_types(thing: Kernel | Variable, alike: Sequence[Kernel | Variable]) -> list[str]:
    def types(each: Kernel | Variable) -> list[str]:
        parameters = each.parameters if isinstance(each, Kernel) else ()
        return [flat_name(spelling(one.type).replace("const ", "").replace("*", "")) for one in parameters]

    others = [types(each) for each in alike]
    return [name for at, name in enumerate(types(thing)) if any(other[at : at + 1] != [name] for other in others)]
