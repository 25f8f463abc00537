"""`aotpack completion`, and the values that options offer to it."""

import click
from click.shell_completion import get_completion_class

_SHELLS = ("bash", "zsh", "fish", "powershell")


@click.command("completion", short_help="Print a script that completes commands in a shell.")
@click.argument("shell", type=click.Choice(_SHELLS, case_sensitive=False))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print a script with which the shell completes commands, options and targets.

    \b
    Examples, for the shell's start-up file:
      eval "$(aotpack completion bash)"
      aotpack completion fish | source
      aotpack completion powershell | Out-String | Invoke-Expression
    """
    completer = get_completion_class(shell)
    assert completer is not None
    script = completer(context.find_root().command, {}, "aotpack", "_AOTPACK_COMPLETE").source()
    click.echo(script.encode())  # as bytes, since bash on Windows takes no CRLF


def complete_targets(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """The last word of a list."""
    from aotpack.targets import all_targets, groups

    earlier = typed[: typed.rfind(",") + 1]
    words = [*groups(), "native", *(target.name for target in all_targets())]
    return [earlier + word for word in words if word.startswith(typed[len(earlier) :].lower())]


def complete_devices(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [word for word in ("auto", "cpu", "hip", "cuda", "sim") if word.startswith(typed.lower())]
