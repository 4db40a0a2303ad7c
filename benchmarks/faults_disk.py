"""A results disk that can be filled: a small tmpfs, or else a limit on the size of files."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

MEBIBYTES = 32


class Disk:
    """Mounting needs root."""

    def __init__(self, folder: Path, mount: bool) -> None:
        self.folder, self._is_mounted = folder, mount
        folder.mkdir()
        if mount:
            options = ["-t", "tmpfs", "-o", f"size={MEBIBYTES}m"]
            subprocess.run(["mount", *options, "tmpfs", folder], check=True)

    @contextmanager
    def full(self, writer: psutil.Process) -> Iterator[None]:
        if self._is_mounted:
            ballast = self.folder / "ballast"
            with suppress(OSError):
                ballast.write_bytes(bytes(MEBIBYTES << 20))
            yield
            ballast.unlink()
        else:
            usual = writer.rlimit(psutil.RLIMIT_FSIZE)
            writer.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
            yield
            with suppress(psutil.NoSuchProcess):
                writer.rlimit(psutil.RLIMIT_FSIZE, usual)

    def close(self) -> None:
        if self._is_mounted:
            subprocess.run(["umount", "--lazy", self.folder], check=True)
