"""Waking a thread that waits on sockets."""

import socket
from contextlib import suppress


class Bell:
    def __init__(self) -> None:
        self._ear, self._ringer = socket.socketpair()
        self._ear.setblocking(False)
        self._ringer.setblocking(False)

    def fileno(self) -> int:
        return self._ear.fileno()

    def ring(self) -> None:
        with suppress(OSError):  # rung enough already, or closed
            self._ringer.send(b"!")

    def hush(self) -> None:
        with suppress(BlockingIOError):
            self._ear.recv(1 << 16)

    def close(self) -> None:
        self._ear.close()
        self._ringer.close()
