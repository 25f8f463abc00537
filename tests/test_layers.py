"""Each package imports only what it is allowed to, and no chain of imports leads back."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import aotpack

ROOT = Path(aotpack.__file__).parent
EVERYWHERE = "errors version"
BELOW_COMPILING = "system targets interface text"
# The compiler's parts are named without `compiler.`.
MAY_IMPORT = {
    "errors": "",
    "version": "",
    "system": "",
    "targets": "system",
    "interface": "targets",
    "text": "system interface",
    "ir": "system interface",
    "language": "system interface text ir",
    "antares": "system interface text ir language",
    "costs": "system targets interface ir",
    "rewrites": "system interface ir costs",
    "lowering": "system targets interface ir costs rewrites",
    "schedules": "system targets interface ir costs rewrites lowering",
    "passes": "targets ir costs rewrites lowering schedules",
    "codegen": "system interface text ir rewrites lowering",
    "choices": "targets ir costs lowering",
    "tuning": "targets text ir language antares lowering passes",
    "translating": "system targets interface ir language antares lowering passes codegen choices tuning",
    "binaries": "targets",
    "toolchains": "system targets text binaries",
    "handwritten": f"{BELOW_COMPILING} ir language antares lowering schedules passes codegen binaries toolchains",
    "sim": f"{BELOW_COMPILING} binaries toolchains handwritten",
    "project": f"{BELOW_COMPILING} binaries toolchains",
    "plugins": f"{BELOW_COMPILING} binaries toolchains project",
    "programs": f"{BELOW_COMPILING} binaries toolchains handwritten project",
    "building": f"{BELOW_COMPILING} antares codegen translating binaries toolchains handwritten sim "
    "project plugins programs",
    "loading": f"{BELOW_COMPILING} toolchains sim project programs building",
    "commands": f"{BELOW_COMPILING} ir language antares costs lowering codegen choices tuning translating binaries "
    "toolchains sim project plugins building loading",
}


def package_of(parts):
    return parts[1] if parts[0] == "compiler" else parts[0]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_each_package_imports_only_what_it_may():
    packages = {path: package_of(path.relative_to(ROOT).with_suffix("").parts) for path in ROOT.rglob("*.py")}
    packages = {path: package for path, package in packages.items() if not package.startswith("__")}
    assert sorted(MAY_IMPORT) == sorted(set(packages.values()))
    forbidden = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path, package in packages.items()
        for name in imported_by(path)
        if name.startswith("aotpack.")
        if package_of(name.split(".")[1:]) not in f"{package} {EVERYWHERE} {MAY_IMPORT[package]}".split()
    ]
    assert forbidden == []


def test_no_step_goes_back():
    order = graphlib.TopologicalSorter({package: allowed.split() for package, allowed in MAY_IMPORT.items()})
    assert sorted(order.static_order()) == sorted(MAY_IMPORT)


def test_building_a_spec_imports_nothing_that_only_other_jobs_need():
    needed = ("commands.build", "commands.antares", "building.pipeline", "compiler.translating")
    code = f"import sys, {', '.join(f'aotpack.{name}' for name in needed)}; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    others = (
        "aotpack.handwritten",
        "aotpack.plugins",
        "aotpack.programs",
        "aotpack.compiler.antares.translate",
        "numpy",
    )
    assert "aotpack.compiler.codegen" in modules and [name for name in modules if name.startswith(others)] == []
