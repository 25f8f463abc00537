"""The `aotpack` command. Each subcommand is the `command` of a module here, imported only when it's needed."""

import importlib
import io
import sys
import traceback
from typing import Any

import click

from aotpack.errors import Error, did_you_mean
from aotpack.version import __version__

_COMMANDS = ("save", "compile", "build", "run", "tune", "inspect", "targets", "stage", "doctor")
_INTERRUPTED = 130
_INTERNAL_FAULT = 70


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = importlib.import_module(f"aotpack.cli.{cmd_name}").command
            return command
        if not ctx.resilient_parsing and (hint := did_you_mean(cmd_name, _COMMANDS)):
            ctx.fail(f"No such command '{cmd_name}'; {hint}")
        return None

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")  # a path may not fit the console's code page
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            click.echo("aotpack: interrupted", err=True)
            ctx.exit(_INTERRUPTED)
        except (Error, OSError, MemoryError) as error:
            click.echo(_describe(error), err=True)
            ctx.exit(1)
        except Exception:
            click.echo(traceback.format_exc(), err=True)
            click.echo(
                f"aotpack: internal error: this is a fault in aotpack {__version__}, not in your input\n"
                "  please report it, with the command, its input and the text above",
                err=True,
            )
            ctx.exit(_INTERNAL_FAULT)


def _describe(error: Error | OSError | MemoryError) -> str:
    from aotpack.language.source import SpecError

    if isinstance(error, SpecError):
        return str(error)
    if isinstance(error, MemoryError):
        return "aotpack: error: out of memory"
    if isinstance(error, OSError) and error.filename:
        return f"aotpack: error: {error.filename}: {error.strerror}"
    return f"aotpack: error: {error}"


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="aotpack", message="%(prog)s %(version)s")
def main() -> None:
    """Turns tensor expressions into a small exe and DLL for AMD GPUs, which need only the graphics driver.

    \b
    In one step, with no other tool installed:
      aotpack build unsharp.yaml out/

    \b
    Or in three, to read or edit what's in between:
      aotpack save unsharp.yaml
      aotpack compile kernel.cpp out/ --gfx gfx1031
      make -C out
    """
