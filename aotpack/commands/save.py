"""`aotpack save`."""

from pathlib import Path

import click
from click.core import ParameterSource

from aotpack.building.saving import save
from aotpack.commands import antares
from aotpack.commands.options import PATH, tuning_option
from aotpack.compiler.antares.files import holds_program
from aotpack.errors import Error
from aotpack.system.file_kinds import is_source_or_header

_FORMS = "write `aotpack save SPEC -o FILE`, or set COMPUTE_V1 to a program of Antares"


@click.command("save", short_help="Write specs as one readable HIP source.")
@click.argument("specs", metavar="[SPEC]...", nargs=-1, type=PATH)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="kernel.cpp",
    show_default=True,
    type=PATH,
    help="The file to write.",
)
@click.option("--force", is_flag=True, help="Replace FILE even if it was edited, or isn't aotpack's.")
@tuning_option
def command(specs: tuple[Path, ...], output: Path, force: bool, tuning: tuple[Path, ...]) -> None:
    """Write specs as one readable HIP source, good for every target.

    With no SPEC, it takes Antares' program in COMPUTE_V1, and a lone source's name is then the file to write.

    \b
    Examples:
      aotpack save unsharp.yaml
      aotpack save blur.yaml sharpen.yaml -o filters.cpp
      COMPUTE_V1='- einstein_v2(...)' aotpack save kernel.cpp
    """
    has_output = click.get_current_context().get_parameter_source("output") is not ParameterSource.DEFAULT
    if len(specs) == 1 and is_source_or_header(specs[0]) and not has_output:
        if not antares.has_program():
            raise Error(f"{specs[0]} names a source, and there is no spec to save", _FORMS)
        output, specs = specs[0], ()
    if len(specs) > 1 and is_source_or_header(specs[-1]) and not holds_program(specs[-1]) and not has_output:
        # `compile` and `build` take their destination last, so it is easy to write this one that way too.
        raise Error(f"{specs[-1]} is a source, and this needs a spec", f"to save to it, write `-o {specs[-1]}`")
    specs = antares.specs_or_program(specs, "SPEC...")
    saved = save(specs, output, force=force, tuning=tuning, amdgfx=antares.target_to_record(specs))
    # On standard error, since FILE may be the standard output.
    for line in (*saved.kernels, *saved.notes):
        click.echo(line, err=True)
    click.echo(f"saved {output}")
