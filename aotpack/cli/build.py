"""aotpack build"""

from pathlib import Path
from typing import Any

import click

from aotpack.cli.options import PATH, package_options, report, report_files, tuning_option


@click.command("build", short_help="Build specs or saved sources into an exe and a DLL.")
@click.argument("inputs", metavar="SPEC_OR_SOURCE...", nargs=-1, required=True, type=PATH)
@click.argument("out", type=PATH)
@package_options
@tuning_option
def command(inputs: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Build specs or saved sources into OUT/main.exe and OUT/NAME.dll. No other tool is needed.

    \b
    Examples:
      aotpack build unsharp.yaml out/
      aotpack build unsharp.yaml out/ --gfx "RX 6700 XT"
      aotpack build blur.yaml kernel.cpp out/ --name filters --os linux --sim
    """
    from aotpack.packaging.package import BUNDLE
    from aotpack.packaging.sim import sim_name
    from aotpack.pipeline import Options, build_package

    package = build_package(inputs, out, Options(**options), report)
    sim = [sim_name(package.name, package.os)] if options["sim"] else []
    report_files(out, [package.exe.name, package.library.name, BUNDLE, f"{package.name}.h", *sim])
