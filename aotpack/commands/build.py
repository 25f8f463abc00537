"""aotpack build"""

from pathlib import Path
from typing import Any

import click

from aotpack.commands.options import PATH, package_options, report, report_package, tuning_option


@click.command("build", short_help="Build specs or sources into an exe and a DLL.")
@click.argument("inputs", metavar="[SPEC_OR_SOURCE]...", nargs=-1, type=PATH)
@click.argument("out", type=PATH)
@package_options
@tuning_option
def command(inputs: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Build specs or sources into OUT/main.exe and OUT/NAME.dll. No other tool is needed.

    With OUT alone, it takes Antares' program in COMPUTE_V1.

    \b
    Examples:
      aotpack build unsharp.yaml out/
      aotpack build unsharp.yaml out/ --gfx "RX 6700 XT"
      aotpack build kernels.cu out/ --gfx radeon,nvidia
      aotpack build blur.yaml kernel.cpp out/ --name filters --os linux --sim
    """
    from aotpack.building.pipeline import Options, build_package
    from aotpack.commands import antares

    inputs = antares.inputs_or_program(inputs, out)
    options = antares.package_defaults(inputs, options)
    report_package(build_package(inputs, out, Options(**options), report), linked=True, sim=options["sim"])
