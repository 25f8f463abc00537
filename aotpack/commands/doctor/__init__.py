"""`aotpack doctor`: looks over this machine, and says how to mend what's wrong."""

import contextlib
import platform
from collections import Counter
from collections.abc import Iterator

import click

from aotpack.commands.doctor import compilers, gpus, settings
from aotpack.commands.doctor.finding import Finding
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
    click.echo(f"aotpack {__version__}, Python {platform.python_version()}, {platform.platform()}")
    counts: Counter[str] = Counter()
    for heading, findings in _examine():
        click.echo(f"\n{heading}")
        for finding in findings:
            counts[finding.level] += 1
            lines = [*finding.text.splitlines(), *([f"fix: {finding.fix}"] if finding.fix else [])]
            click.echo(f"  {click.style(finding.level.ljust(8), fg=_COLOURS[finding.level])} {_MARGIN.join(lines)}")
    totals = (f"{counts[level] or 'no'} {level}{'s' * (counts[level] != 1)}" for level in ("error", "warning"))
    click.echo(f"\n{', '.join(totals)}")
    if counts["error"]:
        raise click.exceptions.Exit(1)


def _examine() -> Iterator[tuple[str, Iterator[Finding]]]:
    """Headings and their findings. Read them in order, since each check runs only when it's reached."""
    yield "settings", settings.check_variables()
    with contextlib.ExitStack() as cleanup:
        yield "cache", settings.check_cache(cleanup)
        yield "device compilers", compilers.check_device_compilers()
        yield "host compilers", compilers.check_host_compilers()
        yield "runtimes and GPUs", gpus.check_gpus()
