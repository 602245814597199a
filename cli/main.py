"""The `toolrail` command. Commands import what they need when they run, so that help is quick."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from ..core.errors import ConfigError, InputError, ToolrailError
from .options import with_groups
from .render.output import say

# In the order of the help. Each is the function of that name in `commands/NAME.py`.
_COMMANDS = (
    *("demo", "init", "run", "chat", "check", "tools", "runs", "show", "replay", "export"),
    *("pending", "resume", "settle", "cancel", "learn", "shadows", "promote", "prune", "delete"),
    *("eval", "case", "feedback", "serve", "worker"),
)


def commands(first: str = "") -> typer.Typer:
    """All of them, or only the one that the first argument names, since each takes time to load."""
    app = typer.Typer(
        name="toolrail",
        help="LLM tool calling as one state machine: rules first, one decision, guarded calls.",
        callback=lambda: None,  # or a single command would take the place of the group
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # rich help takes longer to import than all the rest
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [first] if first in _COMMANDS else _COMMANDS:
        app.command()(with_groups(getattr(import_module(f".commands.{name}", __package__), name)))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 1 if the work failed, 2 for bad input, and 130 after Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else arguments
    try:
        commands(*words[:1])(arguments, prog_name="toolrail")
    except Exception as error:
        if os.environ.get("TOOLRAIL_DEBUG"):
            raise
        say(f"error: {_message(error)}", "red", errors=True)
        sys.exit(2 if isinstance(error, ConfigError | InputError) else 1)


def _message(error: Exception) -> str:
    from ..core.secrets import Redactor, credentials_in

    if isinstance(error, ToolrailError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    said = Redactor(credentials_in(os.environ)).redact_error(f"{type(error).__name__}: {error}")
    return f"{said}\nSet TOOLRAIL_DEBUG=1 for the traceback."
