"""aotpack targets"""

import dataclasses
import json

import click

from aotpack.commands.table import table
from aotpack.targets import DEFAULT, all_targets, groups, select_targets


@click.command("targets", short_help="List the GPUs that --gfx can name.")
@click.argument("words", metavar="[LIST]", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print every field, as JSON.")
def command(words: tuple[str, ...], as_json: bool) -> None:
    """List the GPUs that aotpack builds for, or just those that LIST selects, as --gfx would.

    \b
    Examples:
      aotpack targets
      aotpack targets "RX 6700 XT"
      aotpack targets native
    """
    targets = select_targets(words) if words else all_targets()
    if as_json:
        click.echo(json.dumps([dataclasses.asdict(target) for target in targets], indent=2))
        return
    rows = []
    for t in targets:
        cards = ", ".join(t.cards) + " (integrated)" * t.integrated
        rows.append((t.name, t.family, t.wave_size, t.shared_kib, t.matrix, t.dot, cards))
    click.echo("\n".join(table([("target", "family", "wave", "shared KiB", "matrix", "dot", "cards"), *rows])))
    if not words:
        default = ", ".join(dict.fromkeys(target.family for target in groups()[DEFAULT]))
        click.echo(f"\n--gfx takes targets, families, cards, native, all, and {DEFAULT} (the default: {default}).")
