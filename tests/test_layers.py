"""Imports run one way."""

import ast
import subprocess
import sys
from pathlib import Path

import aotpack

ROOT = Path(aotpack.__file__).parent
# Packages and top-level modules alike.
LAYERS = """
    version errors dtypes resources recursion identifiers quoting text cpp_text file_kinds arguments formula
    local_gpus targets video signature manifest
    ir language scheduling codegen choices tuning antares saving toolchains templating handwritten packaging plugins
    programs pipeline inspection loading tuner shipping diagnosis cli
""".split()  # noqa: SIM905


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_each_package_and_module_imports_only_earlier_ones():
    layers = {path: Path(path.relative_to(ROOT).parts[0]).stem for path in ROOT.rglob("*.py")}
    layers = {path: layer for path, layer in layers.items() if not layer.startswith("__")}
    assert sorted(LAYERS) == sorted(set(layers.values()))
    backwards = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path, layer in layers.items()
        for name in imported_by(path)
        if name.startswith("aotpack.") and name.split(".")[1] not in LAYERS[: LAYERS.index(layer) + 1]
    ]
    assert backwards == []


def test_building_a_spec_imports_nothing_that_only_other_jobs_need():
    code = "import sys, aotpack.cli.build, aotpack.cli.antares, aotpack.pipeline, aotpack.saving; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    others = ("aotpack.handwritten", "aotpack.plugins", "aotpack.programs", "aotpack.antares.translate", "numpy")
    assert "aotpack.codegen" in modules and [name for name in modules if name.startswith(others)] == []
