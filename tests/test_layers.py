"""Imports run one way."""

import ast
from pathlib import Path

import aotpack

LAYERS = ["ir", "language", "scheduling", "codegen", "toolchains", "antares", "handwritten", "packaging"]
LAYERS += ["plugins", "programs", "loading", "tuning", "shipping", "diagnosis", "cli"]


def test_each_package_imports_only_earlier_ones():
    root = Path(aotpack.__file__).parent
    assert sorted(LAYERS) == sorted(path.parent.name for path in root.glob("*/__init__.py"))
    backwards = [
        f"{path.relative_to(root)} imports {node.module}"
        for position, layer in enumerate(LAYERS)
        for path in (root / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("aotpack.")
        if node.module.split(".")[1] in LAYERS[position + 1 :]
    ]
    assert backwards == []
