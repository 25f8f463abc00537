"""Mends the PTX that LLVM writes, where NVIDIA's assembler reads it otherwise than LLVM means it."""

import re

_STORE = re.compile(rb"^\t(st(?:\.[\w:]+)*\.b(8|16|32)[ \t]+\[[^\]\n]+\], )([^;\n]+);", re.M)
_WIDE_REGISTER = re.compile(rb"%r(d?)\d+")


def with_explicit_truncation(ptx: bytes) -> bytes:
    """A store of part of a register means its low bits. Where it holds a float, ptxas 13 converts the value instead."""

    def mended(store: re.Match[bytes]) -> bytes:
        bits = max(int(store[2]), 16)  # there are no 8-bit registers
        steps: list[bytes] = []

        def narrowed(register: re.Match[bytes]) -> bytes:
            width, name = 64 if register[1] else 32, b"low%d" % len(steps)
            if width == bits:
                return register[0]
            steps.append(b".reg .b%d %s; cvt.u%d.u%d %s, %s; " % (bits, name, bits, width, name, register[0]))
            return name

        values = _WIDE_REGISTER.sub(narrowed, store[3])
        return b"\t{ %s%s%s; }" % (b"".join(steps), store[1], values) if steps else store[0]

    return _STORE.sub(mended, ptx)
