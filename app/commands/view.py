"""`spectide view`."""

from pathlib import Path
from typing import Annotated

import typer

from .run_options import Browser, Port


def view(
    run: Annotated[Path, typer.Argument(help="A run folder, finished or still being written.")],
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Show a run's maps and results in the browser."""
    import time
    from contextlib import suppress

    from ..viewer.launch import viewer

    with suppress(KeyboardInterrupt), viewer(run, port=port, browser=browser):
        print("Press Ctrl-C to stop.", flush=True)
        while True:
            time.sleep(3600)
