"""What several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., None])

# The pipeline checks the paths, so that a missing file gives status 1 and the same words as in Python.
PATH = click.Path(path_type=Path, readable=False)

tuning_option = click.option(
    "--tuning", multiple=True, type=PATH, metavar="FILE", help="From `aotpack tune`. Repeat it for several targets."
)

_OPTIONS = (
    click.option(
        "--gfx",
        multiple=True,
        metavar="LIST",
        help="Targets (gfx1031), families (rdna2), cards, nvidia, native or all; see `aotpack targets`.  "
        "[default: radeon]",
    ),
    click.option(
        "--name", metavar="NAME", help="Names the DLL, the header and the C API.  [default: the first function's]"
    ),
    click.option(
        "--os",
        type=click.Choice(["windows", "linux"], case_sensitive=False),
        default="windows",
        show_default=True,
        help="Where the package will run.",
    ),
    click.option(
        "--compiler",
        type=click.Choice(["auto", "hipcc", "embedded"], case_sensitive=False),
        default="auto",
        show_default=True,
        help="For the kernels. auto takes an installed hipcc if it can build every target.",
    ),
    click.option("-I", "include_dirs", multiple=True, type=PATH, metavar="DIR", help="Look for headers here too."),
    click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a macro for the sources."),
    click.option("--sim", is_flag=True, help="Also build the stand-in HIP library, to run with no AMD GPU."),
)


def package_options(function: Function) -> Function:
    """Adds an option for each field of `pipeline.Options` but `tuning`."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def report(line: str) -> None:
    click.echo(f"{line}\n", nl=False)  # one write, since compiles finish on several threads


def report_files(folder: Path, names: Iterable[str]) -> None:
    sized = (f"{name} ({max(round((folder / name).stat().st_size / 1000), 1):,} kB)" for name in names)
    report(f"wrote {folder}: {', '.join(sized)}")
