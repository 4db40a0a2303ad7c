"""`spectide view`."""

from pathlib import Path
from typing import Annotated

import typer


def view(
    run: Annotated[Path, typer.Argument(help="A run folder, finished or still being written.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the web browser.")] = True,
) -> None:
    """Show a run's maps and results in the browser."""
    import time
    from contextlib import suppress

    from ..viewer.launch import viewer

    with suppress(KeyboardInterrupt), viewer(run, port=port, browser=browser):
        print("Press Ctrl-C to stop.", flush=True)
        while True:
            time.sleep(3600)
