"""The viewer's process, as `launch.viewer` starts it."""

import os
import signal
import socket
import sys
import threading
from pathlib import Path

from ...spectra.errors import SpectideError
from ...stream.journal.format import connect_to_read
from .launch import TOKEN_VARIABLE


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    folder = Path(sys.argv[1])
    try:
        connect_to_read(folder).close()
        listener = _listen(int(sys.argv[2]))
    except SpectideError as error:
        _tell(str(error))
        return
    _tell(str(listener.getsockname()[1]))

    # Imported only now, so that the run need not wait. Requests queue at the socket meanwhile.
    import uvicorn

    from .server import application

    # On Windows, a read that waits on the standard input blocks the loading of libraries.
    lifeline = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    threading.Thread(target=_end_with_parent, args=[lifeline], daemon=True).start()
    app = application(folder, os.environ.pop(TOKEN_VARIABLE))
    config = uvicorn.Config(
        app, log_level="error", access_log=False, server_header=False, ws="none", lifespan="on"
    )
    # Outside the main thread, uvicorn leaves the signals alone.
    serving = threading.Thread(target=uvicorn.Server(config).run, args=[[listener]], daemon=True)
    serving.start()
    serving.join()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise SpectideError(
            f"The viewer cannot use port {port}: {error}. Give another to --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _tell(line: str) -> None:
    os.write(sys.stdout.fileno(), f"{line}\n".encode(errors="replace"))


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
