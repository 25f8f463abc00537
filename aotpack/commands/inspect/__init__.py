"""aotpack inspect"""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from aotpack.commands.options import PATH
from aotpack.commands.table import table

_KERNEL_COLUMNS = {
    "name": "kernel",
    "max_threads": "threads",
    "wave_size": "wave",
    "vector_registers": "vgprs",
    "scalar_registers": "sgprs",
    "spilled_registers": "spills",
    "shared_bytes": "shared",
    "scratch_bytes": "scratch",
}


@click.command("inspect", short_help="Show kernels' resources, and binaries' imports and exports.")
@click.argument("path", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print everything, as JSON.")
def command(path: Path, as_json: bool) -> None:
    """Describe a package's folder, a kernels.bin, a code object, a source, an exe or a library.

    For each target and kernel it shows the registers, the bytes of shared memory and of scratch, and the arguments.

    \b
    Examples:
      aotpack inspect out/
      aotpack inspect out/unsharp.dll
      aotpack inspect out/kernels.bin --json
    """
    from aotpack.commands.inspect.describing import inspect

    description = inspect(path)
    click.echo(json.dumps(description, indent=2) if as_json else "\n".join(_lines(description)))


def _lines(thing: dict[str, Any]) -> Iterator[str]:
    yield f"{thing['path']}: {_summary(thing)}"
    for function in thing.get("functions", ()):
        yield from (f"  {_signature(function, variant)}" for variant in function["variants"])
    yield from (f"  __global__ {kernel['declaration']}" for kernel in thing.get("kernels", ()))
    for variable in thing.get("variables", ()):
        yield f"  {'__constant__' if variable['constant'] else '__device__'} {variable['declaration']}"
    if thing.get("plugins"):
        yield _wrapped("plugins", thing["plugins"])
    for library, symbols in thing.get("imports", {}).items():
        yield _wrapped(f"imports {library}", symbols)
    if thing.get("exports"):
        yield _wrapped("exports", thing["exports"])
    names = {kernel["symbol"]: kernel["name"] for kernel in thing.get("kernels", ())}
    for target in thing.get("targets", ()):
        yield f"\n{target['name']}: {target['format']} version {target['version']}, {target['bytes']:,} bytes"
        kernels = [kernel | {"name": names.get(kernel["name"], kernel["name"])} for kernel in target["kernels"]]
        rows = [[*(kernel[key] for key in _KERNEL_COLUMNS), _arguments(kernel)] for kernel in kernels]
        yield from table([[*_KERNEL_COLUMNS.values(), "arguments"], *rows], indent="  ")
    for binary in thing.get("binaries", ()):
        yield ""
        yield from _lines(binary)


def _summary(thing: dict[str, Any]) -> str:
    if thing["kind"] == "package":
        return f"package {thing['name']} for {thing['os'].capitalize()}, compiler: {thing['compiler']}"
    words = [f"{thing.get('os', '').capitalize()} {thing['kind']}".lstrip()]
    if "bytes" in thing:
        words.append(f"{thing['bytes']:,} bytes")
    if thing.get("glibc"):
        words.append(f"needs glibc {thing['glibc']}")
    return ", ".join(words)


def _signature(function: dict[str, Any], variant: dict[str, Any]) -> str:
    def tensors(key: str) -> list[str]:
        pairs = zip(function[key], variant[key], strict=True)
        return [f"{tensor['name']}: {dtype}[{', '.join(tensor['shape'])}]" for tensor, dtype in pairs]

    params = [
        f"{param['name']}: {param['dtype']}" + ("" if param["default"] is None else f" = {param['default']}")
        for param in function["params"]
    ]
    return f"{function['name']}({', '.join(tensors('inputs') + params)}) -> {', '.join(tensors('outputs'))}"


def _arguments(kernel: dict[str, Any]) -> str:
    """`ptr` for a pointer, and a value's size in bytes."""
    shown = [argument for argument in kernel["arguments"] if not argument["kind"].startswith("hidden")]
    return " ".join("ptr" if argument["kind"] == "pointer" else f"{argument['size']}B" for argument in shown)


def _wrapped(heading: str, names: list[str]) -> str:
    text = f"{heading}: {', '.join(names)}" if names else heading
    return textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    ", break_long_words=False)
