"""Asks the compiler for the value of a macro or a constant, so that an annotation needn't repeat it."""

import re
from dataclasses import replace
from pathlib import Path

from aotpack.errors import BuildError
from aotpack.handwritten import units
from aotpack.handwritten.interface import Kernel
from aotpack.handwritten.survey import Survey
from aotpack.toolchains.cache import cached, digest

_PROBE = """\
#include "{source}"
namespace {namespace} {{
extern "C" {{ __attribute__((used, constant)) constexpr long long aotpack_probe{{{name}}}; }}
}}
"""
_VALUE = re.compile(r"^@\S*aotpack_probe\S* = .*? i64 (-?\d+)", re.M)


def constant_in(survey: Survey, kernel: Kernel, name: str) -> int | None:
    """As the kernel's namespace has it at the end of its source. None unless it's a whole number."""
    unit, namespace = survey.units[kernel.unit], kernel.name.partition("<")[0].rpartition("::")[0]

    def make(scratch: Path) -> bytes:
        text = _PROBE.format(source=unit.path.as_posix(), namespace=namespace, name=name)
        (scratch / "probe.hip").write_bytes(text.encode("utf-8", "surrogateescape"))
        try:
            probe = replace(unit, path=scratch / "probe.hip")
            found = _VALUE.search(units.device_ir(probe, survey.settings, survey.target, survey.compiler).ir)
        except BuildError:
            return b""
        return found[1].encode() if found else b""

    inputs = units.fingerprint([unit.path], survey.settings, survey.compiler)
    value = cached(digest("constant", inputs, survey.target.name, namespace, name), make).read_bytes()
    return int(value) if value else None
