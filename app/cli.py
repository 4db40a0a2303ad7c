"""The `spectide` command."""

import sys
from importlib import import_module
from io import TextIOWrapper

import typer

from ..spectra.errors import SpectideError

COMMANDS = (
    *("demo", "inspect", "train", "recipes", "cluster", "classify", "watch", "run", "simulate"),
    *("view", "export", "worker", "keys", "doctor"),
)


def main() -> None:
    app = typer.Typer(
        help="Classify infrared spectra while the instrument measures them.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        command = getattr(import_module(f".commands.{name}", __package__), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    for stream in sys.stdout, sys.stderr:  # a name in any script must not crash a Windows pipe
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="spectide")
    except (SpectideError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
