"""`aotpack schema`."""

import click

from aotpack.compiler.language.schema import schema_text


@click.command("schema", short_help="Print the spec's JSON Schema, for editors.")
def command() -> None:
    """Print the JSON Schema of a spec, with which an editor completes and checks it.

    Name the file on a spec's first line: `# yaml-language-server: $schema=aotpack.schema.json`.

    \b
    Example:
      aotpack schema > aotpack.schema.json
    """
    click.echo(schema_text())
