"""Starting the viewer in a process of its own, so that drawing never slows a run."""

import os
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...spectra.errors import SpectideError


@contextmanager
def viewer(folder: Path, *, port: int = 0, browser: bool = True) -> Iterator[str]:
    """Serves a run whose journal exists, prints the page's address and yields it.

    It follows whichever process works on the run. Port 0 is any free one.
    """
    # The viewer ends when its input closes, which happens however this process ends.
    # -P keeps modules of the working folder, which may be anyone's data, from being imported.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.process", Path(folder).absolute(), str(port)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    with process:
        assert process.stdin and process.stdout  # noqa: PT018
        try:
            url = process.stdout.readline().decode().strip()
            if not url.startswith("http://"):
                raise SpectideError(url or "The viewer did not start. Run with --headless.")
            print(f"Viewer: {url}", flush=True)
            if browser and _has_desktop():
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            yield url
        finally:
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
