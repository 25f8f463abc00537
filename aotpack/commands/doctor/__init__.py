"""aotpack doctor"""

import platform
from collections import Counter

import click

from aotpack.version import __version__

_COLOURS = {"ok": "green", "note": None, "warning": "yellow", "error": "red"}
_MARGIN = "\n" + " " * 11


@click.command("doctor", short_help="Check the compilers, GPU runtimes and GPUs, and say what to fix.")
def command() -> None:
    """Report this machine's settings, cache, compilers, GPU runtimes and GPUs, with a fix for each problem.

    It runs a tiny kernel on each GPU. The exit status is 1 if it finds an error, and 0 for warnings alone.

    \b
    Example:
      aotpack doctor
    """
    from aotpack.commands.doctor.examination import examine

    click.echo(f"aotpack {__version__}, Python {platform.python_version()}, {platform.platform()}")
    counts: Counter[str] = Counter()
    for heading, findings in examine():
        click.echo(f"\n{heading}")
        for finding in findings:
            counts[finding.level] += 1
            lines = [*finding.text.splitlines(), *([f"fix: {finding.fix}"] if finding.fix else [])]
            click.echo(f"  {click.style(finding.level.ljust(8), fg=_COLOURS[finding.level])} {_MARGIN.join(lines)}")
    totals = (f"{counts[level] or 'no'} {level}{'s' * (counts[level] != 1)}" for level in ("error", "warning"))
    click.echo(f"\n{', '.join(totals)}")
    if counts["error"]:
        raise click.exceptions.Exit(1)
