"""aotpack stage"""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aotpack.commands.options import PATH, report
from aotpack.commands.table import table

if TYPE_CHECKING:
    from aotpack.commands.stage.shipment import Item, Shipment


@click.command("stage", short_help="Gather an exe or DLL and all that it needs into a folder or zip.")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
@click.argument("out", type=PATH)
@click.option("--from", "folders", multiple=True, type=PATH, metavar="DIR", help="Look for DLLs here too.")
@click.option("--skip", multiple=True, metavar="NAME", help="Leave out a file that users have; * matches anything.")
@click.option("--with-hip", is_flag=True, help="Ship the HIP runtime too, rather than use the driver's.")
@click.option("--gfx", multiple=True, metavar="LIST", help="Ship ROCm's kernels for just these GPUs.  [default: all]")
@click.option("--dry-run", is_flag=True, help="Say what would be shipped, and write nothing.")
def command(inputs: tuple[Path, ...], out: Path, dry_run: bool, **options: Any) -> None:
    """Copy Windows binaries, and the DLLs and GPU code that they need, into OUT: a folder, or a .zip.

    An INPUT is any exe or DLL, a package's folder, or another file to put beside them.

    \b
    Examples:
      aotpack stage out/ unsharp.zip
      aotpack stage build/viewer.exe LICENSE dist/ --from deps/bin
      aotpack stage solver.exe dist/ --with-hip --gfx rdna3
    """
    from aotpack.commands.stage.shipment import plan
    from aotpack.commands.stage.writing import write

    shipment = plan(inputs, **options)
    lines = list(_lines(shipment))
    if not dry_run:
        write(shipment, out, lines.append)
    count = len(shipment.items)
    report("\n".join([*lines, f"{'would write' if dry_run else 'wrote'} {out}: {count} file{'s' * (count != 1)}"]))


def _lines(shipment: "Shipment") -> Iterator[str]:
    groups: dict[str, list[Item]] = {}
    for name, item in shipment.items.items():
        groups.setdefault("".join(name.partition(item.group)[:2]) + "/" if item.group else name, []).append(item)
    rows = []
    for name, items in groups.items():
        kilobytes = max(round(sum(item.source.stat().st_size for item in items) / 1000), 1)
        rows.append((name, kilobytes, items[0].reason or "an input", str(items[0].source.parent)))
    yield from table([("file", "kB", "why", "from"), *rows])
    for provider, names in shipment.left_to.items():
        yield textwrap.fill(
            f"left to {provider}: {', '.join(names)}", 100, subsequent_indent="  ", break_on_hyphens=False
        )
    yield from (f"note: {note}" for note in shipment.notes)
