"""Starting the viewer in a process of its own, so that drawing never slows a run."""

import os
import secrets
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ...spectra.errors import SpectideError

TOKEN_VARIABLE = "SPECTIDE_VIEWER_TOKEN"
MOST_RESTARTS = 20  # so that a viewer which cannot live does not load the run all night
RESTART_AFTER = 0.5  # seconds


@contextmanager
def viewer(folder: Path, *, port: int = 0, browser: bool = True) -> Iterator[str]:
    """Serves a run whose journal exists, prints the page's address and yields it.

    It follows whichever process works on the run. Port 0 is any free one.
    """
    with closing(_Server(Path(folder).absolute(), port)) as server:
        print(f"Viewer: {server.url}", flush=True)
        if browser and _has_desktop():
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        yield server.url


class _Server:
    """One that dies is started again at the same address, so that open pages come back."""

    def __init__(self, folder: Path, port: int) -> None:
        self._folder, self._token = folder, secrets.token_urlsafe(18)
        self._closing = threading.Event()
        self._process, self._port = self._start(port)
        self.url = f"http://127.0.0.1:{self._port}/{self._token}/"
        self._keeper = threading.Thread(target=self._keep_alive, daemon=True)
        self._keeper.start()

    def close(self) -> None:
        self._closing.set()
        self._keeper.join()
        _end(self._process)

    def _start(self, port: int) -> tuple[subprocess.Popen[bytes], int]:
        # The viewer ends when its input closes, which happens however this process ends.
        # -P keeps modules of the working folder, which may be anyone's data, from being imported.
        command = [sys.executable, "-P", "-m", f"{__package__}.process", str(self._folder)]
        process = subprocess.Popen(
            [*command, str(port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {TOKEN_VARIABLE: self._token},  # other users can read arguments
        )
        assert process.stdout
        told = process.stdout.readline().decode().strip()
        if not told.isdecimal():
            _end(process)
            raise SpectideError(told or "The viewer did not start. Run with --headless.")
        return process, int(told)

    def _keep_alive(self) -> None:
        restarts = 0
        while restarts < MOST_RESTARTS and not self._closing.wait(RESTART_AFTER):
            if self._process.poll() is not None:
                restarts += 1
                _end(self._process)
                with suppress(SpectideError, OSError):
                    self._process, _ = self._start(self._port)


def _end(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    with process:
        with suppress(OSError):
            process.stdin.close()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()


def _has_desktop() -> bool:
    """Without one, `webbrowser` would take over the terminal with a text browser."""
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return named or sys.platform in ("win32", "darwin")
