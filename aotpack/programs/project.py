"""The files that are written for a program: the table that its runtime reads, and its Makefile."""

import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from aotpack.handwritten.survey import Survey
from aotpack.targets import Target, all_targets
from aotpack.text.templating import Templates
from aotpack.toolchains import includes


def unit_id(index: int) -> str:
    """For clang's -cuid."""
    return f"unit{index}"


def unit_symbol(kind: Literal["fatbin", "cuid"], index: int) -> str:
    """Clang takes the first for a source's GPU code, and defines the second. Both end in half of the -cuid's MD5."""
    hashed = hashlib.md5(unit_id(index).encode(), usedforsecurity=False).digest()
    return f"__hip_{kind}_{int.from_bytes(hashed[:8], 'little'):x}"


def table_source(name: str, survey: Survey, bundle: bytes) -> bytes:
    interface = survey.interface
    shareable = [each for each in interface.variables if each.symbol == each.mangled and len(survey.units) > 1]
    return _TEMPLATES.render(
        "program.cpp",
        name=name,
        os=survey.settings.os,
        is_exe=survey.has_main,
        markers=[unit_symbol("fatbin", index) for index in range(len(survey.units))],
        kernels=interface.kernels,
        variables=interface.variables,
        shared_variables=shareable,
        integrated_targets=[target.name for target in all_targets() if target.integrated],
        bundle_size=len(bundle),
    )


def makefile(name: str, survey: Survey, targets: Sequence[Target], sim: bool, products: Sequence[str]) -> bytes:
    settings, sources = survey.settings, [unit.path for unit in survey.units]

    def place(path: Path) -> str:
        return Path(os.path.relpath(path, settings.root)).as_posix()

    read = includes.scan(sources, settings.include_dirs, settings.defines).files
    options = ["--name", name, "--os", settings.os, "--gfx", ",".join(target.name for target in targets)]
    options += [f"--std={settings.std}", *(f"-I{place(folder)}" for folder in settings.include_dirs)]
    options += [f"-D{define}" for define in settings.defines]
    options += [f"--device-flag={flag}" for flag in settings.device_flags]
    options += ["--compiler=hipcc"] * bool(survey.compiler.installed) + ["--sim"] * sim
    return _TEMPLATES.render(
        "Makefile",
        goal="exe" if survey.has_main else "dll",
        product=products[0],
        products=products,
        sources=map(place, sources),
        files=[place(file.path) for file in read if file.path.is_relative_to(settings.root)],
        options=options,
    )


def _make_word(word: str) -> str:
    return re.sub(r"(\\*)#", r"\1\1\\#", shlex.quote(word).replace("$", "$$"))


def _make_file(path: str) -> str:
    return re.sub(r"[ #\[]", r"\\\g<0>", path).replace("$", "$$")


_TEMPLATES = Templates("program", make_word=_make_word, make_file=_make_file)
