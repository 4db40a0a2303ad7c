"""The `spectide` command."""

import atexit
import gc
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from ..spectra.errors import SpectideError

COMMANDS = (
    *("demo", "inspect", "train", "recipes", "cluster", "classify", "watch", "run"),
    *("view", "export", "doctor", "worker", "keys", "simulate"),
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"Spectide {version('spectide')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Classify infrared spectra while the instrument measures them.

    New here? `spectide demo` needs no instrument and no data.
    """


def main() -> None:
    atexit.register(gc.freeze)  # collecting the libraries' objects would only delay the exit
    app = typer.Typer(
        callback=_options,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        rich_markup_mode=None,  # Rich's table leaves the help a quarter of a usual terminal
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
