"""Settles the names in several units' IR, so that they can be linked and the host can find what it needs."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from aotpack.handwritten import llvm

_REFERENCE = re.compile(rf"(?<![\w$.])([@$])({llvm.NAME})|c\"[^\"]*\"")


def unit_symbol(mangled: str, unit: int) -> str:
    """Where several units each define a name, each keeps its own, as it would if they weren't linked."""
    return f"{mangled}_unit{unit}"


def settled(units: Sequence[str], variables: Collection[str]) -> list[str]:
    """`variables` holds the mangled names of those that the host may read and write, even if they are static."""
    defined = [
        [symbol for symbol in llvm.symbols(ir) if not symbol.is_private or symbol.name in variables] for ir in units
    ]
    owners = Counter(symbol.name for symbols in defined for symbol in symbols if not symbol.is_shared)
    results = []
    for unit, (ir, symbols) in enumerate(zip(units, defined, strict=True)):
        names = {}
        ir = ir.replace("@__hip_cuid_", f"@__hip_cuid_{unit}_")  # every unit is compiled with one ID
        for symbol in symbols:
            is_contested = not symbol.is_shared and owners[symbol.name] > 1
            names[symbol.spelling] = unit_symbol(symbol.name, unit) if is_contested else symbol.name
            if symbol.name in variables:
                ir = _offered_to_host(ir, symbol, names[symbol.spelling])
        results.append(_renamed(ir, {old: f'"{new}"' for old, new in names.items() if new != llvm.unquoted(old)}))
    return results


def _renamed(ir: str, names: dict[str, str]) -> str:
    if not names:
        return ir
    return _REFERENCE.sub(lambda match: match[1] + names[match[2]] if match[2] in names else match[0], ir)


def _offered_to_host(ir: str, symbol: llvm.Symbol, name: str) -> str:
    """The optimiser mustn't take its first value for granted, nor drop it because no kernel uses it."""
    space = f"addrspace({symbol.address_space})"
    if symbol.is_private:
        head = re.compile(rf"^(@{re.escape(symbol.spelling)} = )(?:[\w()]+ )*?(?:global|constant) ", re.M)
        ir = head.sub(rf"\1protected {space} externally_initialized global ", ir)
    if 'target triple = "nvptx' in ir:  # PTX keeps every public variable
        return ir
    return f'{ir}\n@"{name}$kept" = weak hidden addrspace(1) global ptr {space} @{symbol.spelling}\n'
