"""`spectide keys`."""

from pathlib import Path
from typing import Annotated

import typer


def keys(
    folder: Annotated[
        Path | None, typer.Argument(help="Where to put them. The default is ~/.spectide/keys.")
    ] = None,
) -> None:
    """Make the keys with which workers on other hosts join a run."""
    from ...stream.remote.keys import default_folder, make_keys

    coordinator, worker = make_keys((folder or default_folder()).expanduser())
    print(f"{coordinator} stays on this machine, for runs with --listen.")
    print(f"Copy {worker} to each worker's host. Whoever has it can read the runs' spectra.")
