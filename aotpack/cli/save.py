"""`aotpack save`."""

from pathlib import Path

import click

from aotpack.cli.options import tuning_option
from aotpack.saving import save


@click.command("save")
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="kernel.cpp",
    show_default=True,
    type=click.Path(path_type=Path, readable=False),
    help="The file to write.",
)
@click.option("--force", is_flag=True, help="Replace FILE even if it was edited, or isn't aotpack's.")
@tuning_option
def command(specs: tuple[Path, ...], output: Path, force: bool, tuning: tuple[Path, ...]) -> None:
    """Writes specs as one readable HIP source, good for every target.

    \b
    Examples:
      aotpack save unsharp.yaml
      aotpack save blur.yaml sharpen.yaml -o filters.cpp
    """
    saved = save(specs, output, force=force, tuning=tuning)
    # On standard error, since FILE may be the standard output.
    for line in (*saved.kernels, *saved.notes):
        click.echo(line, err=True)
    click.echo(f"saved {output}")
