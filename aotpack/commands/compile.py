"""aotpack compile"""

from pathlib import Path
from typing import Any

import click

from aotpack.commands.options import PATH, package_options, report, report_package


@click.command("compile", short_help="Compile sources to kernels.bin and a host project.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=PATH)
@click.argument("out", type=PATH)
@package_options
def command(sources: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Compile sources to OUT/kernels.bin, and write a host project that make, nmake or CMake builds.

    A source is one that `aotpack save` or Antares wrote, or hand-written HIP or CUDA.

    \b
    Examples:
      aotpack compile kernel.cpp out/ --gfx gfx1031
      aotpack compile blur.cpp sharpen.cpp out/ --name filters --gfx rdna2,rdna3
    """
    from aotpack.building.pipeline import Options, compile_package
    from aotpack.commands import antares

    options = antares.package_defaults(sources, options)
    package = compile_package(sources, out, Options(**options), report)
    report_package(package, linked=False, sim=options["sim"])
    if not package.is_program:
        folder = f'"{out}"' if " " in str(out) else out
        report(f"next: make -C {folder}")
