"""Puts a simulated device on a loopback socket or a terminal, with faults on the way."""

import os
import select
import socket
import socketserver
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ...spectra.errors import SpectideError
from .faults import ON_THE_WIRE, DeviceName, Faults, Kind

POLL_S = 0.02
Receive = Callable[[], bytes]  # empty once the other end has gone
Send = Callable[[bytes], object]
Conversation = Callable[[Receive, Send], None]


class Clock:
    """`speed` is a factor on real time; 0 is no waiting."""

    def __init__(self, speed: float) -> None:
        self.speed = speed
        self.stopped = threading.Event()

    def wait(self, seconds: float) -> None:
        if self.speed:
            self.stopped.wait(seconds / self.speed)


class Device(ABC):
    """`commands` lists all that it has received."""

    name: DeviceName
    command_end = b"\n"
    encoding = "latin-1"
    echoes = False

    def __init__(self, faults: Faults, clock: Clock) -> None:
        self.faults, self.clock = faults, clock
        self.commands: list[str] = []
        self._one_at_a_time = threading.Lock()

    @abstractmethod
    def answer(self, command: str) -> str:
        """Carries out a command. The reply includes its line ending."""

    def respond(self, command: str) -> tuple[bytes, Kind | None]:
        self.commands.append(command)
        fault = self.faults.draw(self.name, command, *ON_THE_WIRE)
        if fault == "silent":
            return b"", fault
        reply = self.carry_out(command).encode(self.encoding, "replace")
        if fault == "garbled" and reply:
            reply = b"\xfe\xb7" + reply[1:]
        return b"" if fault == "lost" else reply, fault

    def carry_out(self, command: str) -> str:
        with self._one_at_a_time:
            return self.answer(command)

    def converse(self, receive: Receive, send: Send) -> None:
        """A late reply comes at the worst moment: just ahead of the next command's."""
        pending = late = b""
        while more := receive():
            *lines, pending = (pending + more).split(self.command_end)
            for line in lines:
                reply, fault = self.respond(line.decode(self.encoding, "replace").strip())
                if fault == "silent":
                    continue
                echo = line + self.command_end if self.echoes else b""
                send(echo + late + (b"" if fault == "late" else reply))
                late = reply if fault == "late" else b""


@contextmanager
def on_socket(converse: Conversation) -> Iterator[int]:
    """Listens on a free loopback port, and gives its number."""
    closing = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            connection: socket.socket = self.request
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            receive = _receiver(connection.fileno(), lambda: connection.recv(4096), closing)
            with suppress(ConnectionError):
                converse(receive, connection.sendall)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[POLL_S], daemon=True)
        thread.start()
        try:
            yield server.server_address[1]
        finally:
            closing.set()
            server.shutdown()
            thread.join()


@contextmanager
def on_terminal(converse: Conversation) -> Iterator[str]:
    """Answers on a pseudo-terminal, which Windows lacks, and gives its path."""
    if sys.platform == "win32":
        raise SpectideError("Windows has no pseudo-terminals. Use sockets.")
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    closing = threading.Event()
    receive = _receiver(ours, lambda: os.read(ours, 4096), closing)
    thread = threading.Thread(
        target=converse, args=[receive, lambda reply: os.write(ours, reply)], daemon=True
    )
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        closing.set()
        thread.join()
        os.close(ours)
        os.close(theirs)


def _receiver(descriptor: int, read: Receive, closing: threading.Event) -> Receive:
    def receive() -> bytes:
        while not closing.is_set():
            if select.select([descriptor], [], [], POLL_S)[0]:
                return read()
        return b""

    return receive
