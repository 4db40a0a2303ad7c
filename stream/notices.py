"""Telling viewers that a run has changed. A notice may be lost: the journal has the facts."""

from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec
import zmq

from ..spectra.block import Question
from .sockets import Listener, Ticket, connect, write_secret

TICKET_FILE = "live.json"


class Notice(msgspec.Struct, frozen=True):
    """The live figures of a run, sent after each commit and at least twice a second."""

    blocks: int = 0  # committed since this process began: a change means "read the journal"
    spectra: int = 0
    rate: float = 0.0  # spectra a second, over the last few seconds
    backlog: int = 0  # blocks found and not yet committed
    latency: float | None = None  # seconds from last byte to commit, for the latest live block
    workers: int = 0
    finished: bool = False
    paused: bool = False
    question: Question | None = None  # for the operator; see `control.OperatorAnswer`
    out_of_reach: bool = False  # the watched folder
    reclassifying: int = 0  # earlier blocks that the model in use has yet to classify
    model: str = ""  # its digest


class Publisher:
    """Leaves its address and a subscriber's key in the run folder, for its owner alone."""

    def __init__(self, run_folder: Path) -> None:
        self._listener = Listener(zmq.PUB, options={zmq.SNDHWM: 16})
        self._path = run_folder / TICKET_FILE
        write_secret(self._path, self._listener.admit())

    def publish(self, notice: Notice) -> None:
        self._listener.answer_callers()
        self._listener.socket.send(msgspec.json.encode(notice))

    def close(self) -> None:
        self._listener.close(linger_ms=200)
        with suppress(OSError):  # Windows refuses while a viewer reads it; a stale one is harmless
            self._path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Subscriber:
    """Follows whichever process works on the run, now or later. Use it from one thread."""

    def __init__(self, run_folder: Path) -> None:
        self._path = run_folder / TICKET_FILE
        self._context = zmq.Context()
        self._ticket: Ticket | None = None
        self._socket = self._context.socket(zmq.SUB)

    def receive(self, timeout: float) -> Notice | None:
        """The newest notice, or None if none comes within `timeout` seconds."""
        if not self._socket.poll(0):
            self._follow_ticket()
        newest = None
        while self._socket.poll(0 if newest else round(timeout * 1000)):
            newest = self._socket.recv()
        return msgspec.json.decode(newest, type=Notice) if newest else None

    def close(self) -> None:
        self._context.destroy(linger=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _follow_ticket(self) -> None:
        try:
            ticket = msgspec.json.decode(self._path.read_bytes(), type=Ticket)
        except (OSError, msgspec.DecodeError):
            return
        if ticket != self._ticket:
            self._socket.close(linger=0)
            self._ticket, self._socket = ticket, connect(self._context, zmq.SUB, ticket)
            self._socket.subscribe(b"")
