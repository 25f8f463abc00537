"""Asks the compiler for the value of a macro or a constant, so that an annotation needn't repeat it."""

import re
from dataclasses import replace
from pathlib import Path

from aotpack.errors import BuildError
from aotpack.handwritten import units
from aotpack.handwritten.survey import Survey
from aotpack.interface.kernels import Kernel
from aotpack.system.cache import cached, digest
from aotpack.targets import Target

_PROBE = """\
#include "{source}"
namespace {namespace} {{
extern "C" {{ __attribute__((used, constant)) constexpr long long aotpack_probe{{{name}}}; }}
}}
"""
_VALUE = re.compile(r"^@\S*aotpack_probe\S* = .*? i64 (-?\d+)", re.M)


def constant_in(survey: Survey, kernel: Kernel, name: str) -> int | None:
    """As the kernel's namespace has it at the end of its source. None unless it's a whole number."""
    values = {lanes: _value(survey, kernel, name, target) for lanes, target in survey.by_wave_size.items()}
    if len(set(values.values())) > 1:
        raise BuildError(
            f"the annotation of {kernel.name} uses {name}, which is {values[32]} where waves have 32 lanes, "
            f"and {values[64]} where they have 64",
            "use a value that suits both, or name targets of one wave size in --gfx",
        )
    return next(iter(values.values()))


def _value(survey: Survey, kernel: Kernel, name: str, target: Target) -> int | None:
    unit, namespace = survey.units[kernel.unit], kernel.name.partition("<")[0].rpartition("::")[0]

    def make(scratch: Path) -> bytes:
        text = _PROBE.format(source=unit.path.as_posix(), namespace=namespace, name=name)
        (scratch / "probe.hip").write_bytes(text.encode("utf-8", "surrogateescape"))
        try:
            probe = replace(unit, path=scratch / "probe.hip")
            found = _VALUE.search(units.device_ir(probe, survey.settings, target, survey.compiler).ir)
        except BuildError:
            return b""
        return found[1].encode() if found else b""

    inputs = units.fingerprint([unit.path], survey.settings, survey.compiler)
    value = cached(digest("constant", inputs, target.name, namespace, name), make).read_bytes()
    return int(value) if value else None
