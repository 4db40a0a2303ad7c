"""`spectide worker`."""

from pathlib import Path
from typing import Annotated

import typer


def worker(
    connect: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where the run listens (its --listen).")
    ],
    keys: Annotated[
        Path | None,
        typer.Option(help="The folder that holds worker.key. The default is ~/.spectide/keys."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=256, help="Processes. The default is one a core, up to four."),
    ] = None,
) -> None:
    """Classify for a run on another machine, until Ctrl-C."""
    from ...stream.remote.keys import worker_ticket
    from ...stream.workers.processes import keep_workers
    from ..runs.interrupts import stop_requests

    ticket = worker_ticket(connect, keys)
    with stop_requests() as stop:
        print(f"Working for the run at {ticket.address}. Ctrl-C leaves it.", flush=True)
        keep_workers(ticket, workers, stop)
