"""The three ways to hand OPUS a text command and get that command's reply."""

import os
import secrets
import select
import socket
import sys
import time
from typing import Protocol

from .errors import NoReplyError, NothingMovedError


class Transport(Protocol):
    def exchange(self, command: str, timeout: float) -> str: ...

    def close(self) -> None: ...


class Http:
    """OPUS answers without a status line or headers and hangs up, so HTTP clients fail on it."""

    def __init__(self, host: str, port: int, encoding: str, timeout: float) -> None:
        self._address, self._encoding, self._timeout = (host, port), encoding, timeout

    def exchange(self, command: str, timeout: float) -> str:
        request = f"GET /OpusCommand.htm?{command.replace(' ', '%20')}\r\n\r\n"
        try:
            connection = socket.create_connection(self._address, self._timeout)
        except OSError as error:
            raise NothingMovedError(
                "OPUS cannot be reached at {}:{} ({}). Start it with /HTTPSERVER=ON.".format(
                    *self._address, error
                )
            ) from error
        try:
            with connection, connection.makefile("rb") as reply:
                connection.settimeout(timeout)
                connection.sendall(request.encode(self._encoding))
                return reply.read().decode(self._encoding, "replace")
        except OSError as error:
            raise NoReplyError(f"OPUS gave no reply to {command} ({error}).") from error

    def close(self) -> None:
        """Each command has a connection of its own."""


class Pipe:
    """Replies on the pipe have no end marker, so OPUS is made to say one before and after."""

    POLL_S = 0.002

    def __init__(self, path: str, line_end: str, encoding: str, timeout: float) -> None:
        self._path, self._end, self._encoding, self._timeout = path, line_end, encoding, timeout
        self._pipe: int | None = None

    def exchange(self, command: str, timeout: float) -> str:
        try:
            pipe = self._pipe = _open_pipe(self._path) if self._pipe is None else self._pipe
            self._until_marker(pipe)
        except OSError as error:
            self.close()
            raise NothingMovedError(
                f"OPUS does not answer on {self._path} ({error}). Start it with /OPUSPIPE=ON."
            ) from error
        try:
            os.write(pipe, (command + self._end).encode(self._encoding))
            reply = self._read(pipe, time.monotonic() + timeout)
            return (reply + self._until_marker(pipe)).decode(self._encoding, "replace")
        except OSError as error:
            self.close()
            raise NoReplyError(f"OPUS gave no reply to {command} ({error}).") from error

    def close(self) -> None:
        pipe, self._pipe = self._pipe, None
        if pipe is not None:
            os.close(pipe)

    def _until_marker(self, pipe: int) -> bytes:
        marker, received = secrets.token_hex(8), b""
        os.write(pipe, f"COMMAND_SAY {marker}{self._end}".encode())
        deadline = time.monotonic() + self._timeout
        while marker.encode() not in received:
            received += self._read(pipe, deadline)
        return received.partition(marker.encode())[0]

    def _read(self, pipe: int, deadline: float) -> bytes:
        """At least one byte that is not part of a line ending."""
        received = b""
        while not received.strip():
            if time.monotonic() > deadline:
                raise TimeoutError("timed out")
            if _has_bytes(pipe):
                received += os.read(pipe, 1 << 16)
            else:
                time.sleep(self.POLL_S)
        return received


class Dde:
    """Each command has a conversation of its own, which a late reply cannot outlive."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding

    def exchange(self, command: str, timeout: float) -> str:
        try:
            from brukeropus.control.dde import DDEClient

            conversation = DDEClient("Opus", "System")
        except (ImportError, RuntimeError) as error:
            raise NothingMovedError(
                f"OPUS cannot be reached by DDE ({error}). It must be running and logged in on "
                'this Windows PC; from another, use transport = "http".'
            ) from error
        try:
            reply: bytes = conversation.request(command, round(timeout * 1000))
        except RuntimeError as error:
            raise NoReplyError(f"OPUS gave no reply to {command} ({error}).") from error
        return reply.decode(self._encoding, "replace")

    def close(self) -> None:
        """No conversation stays open."""


if sys.platform == "win32":
    import _winapi
    import msvcrt

    def _open_pipe(path: str) -> int:
        return os.open(path, os.O_RDWR | os.O_BINARY)

    def _has_bytes(pipe: int) -> bool:
        return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0])

else:

    def _open_pipe(path: str) -> int:
        pipe = os.open(path, os.O_RDWR | os.O_NOCTTY)
        if not os.isatty(pipe):  # writing commands into an ordinary file would ruin it
            os.close(pipe)
            raise OSError("it is not a pipe")
        return pipe

    def _has_bytes(pipe: int) -> bool:
        return bool(select.select([pipe], [], [], 0)[0])
