"""Commands to a live run, from the viewer or any process that can read the run's private keys."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import msgspec
import psutil
import zmq
from msgspec import Struct

from ..spectra.errors import SpectideError
from .journal.format import ENDING
from .journal.reader import JournalReader
from .sockets import Listener, Ticket, connect, write_secret

CONTROL_FILE = "control.json"
PATIENCE = 60.0  # seconds; loading a model may compile its kernels


class _Command(Struct, frozen=True, tag=True):
    pass


class Pause(_Command, frozen=True):
    pass


class Resume(_Command, frozen=True):
    pass


class Stop(_Command, frozen=True):
    pass


class OperatorAnswer(_Command, frozen=True):
    question: str  # its key, so that a late answer cannot settle the next question
    answer: str


class ApplyModel(_Command, frozen=True):
    content: bytes


Steering = Pause | Resume | Stop | OperatorAnswer
Command = Steering | ApplyModel
State = Literal["live", "ended", "stopped", "cut short"]


class NotLiveError(SpectideError):
    pass


class _Door(Struct):
    ticket: Ticket
    pid: int
    began: float  # with `pid`, it tells this process from a later one of that number


class Control:
    """The run's end of the channel. Its owner calls `serve` when `listener` can be read."""

    def __init__(self, run_folder: Path) -> None:
        self.listener = Listener(zmq.ROUTER)
        self._path = run_folder / CONTROL_FILE
        process = psutil.Process()
        write_secret(self._path, _Door(self.listener.admit(), process.pid, _age_mark(process)))

    def serve(self, obey: Callable[[Command], None]) -> None:
        """`obey` refuses a command by raising `SpectideError`. The reply is empty, or says why."""
        self.listener.answer_callers()
        if self.listener.socket.poll(0):
            caller, *frames = self.listener.socket.recv_multipart()
            refusal = ""
            try:
                obey(_decoded(frames[-1]))
            except SpectideError as error:
                refusal = str(error)
            self.listener.socket.send_multipart([caller, refusal.encode(errors="replace")])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.close(linger_ms=200)
        with suppress(OSError):  # Windows refuses while a viewer reads it; a stale one is harmless
            self._path.unlink()


def send(run_folder: Path, command: Command) -> None:
    """Returns once the run has taken the command."""
    door, deadline = _door(run_folder), time.monotonic() + PATIENCE
    if door:
        with zmq.Context() as context, connect(context, zmq.DEALER, door.ticket) as socket:
            socket.linger = 0
            socket.send(msgspec.msgpack.encode(command))
            while not socket.poll(100) and _door(run_folder) == door:
                if time.monotonic() > deadline:
                    raise SpectideError(
                        f"The run in {run_folder} does not answer. Look at its log."
                    )
            if socket.poll(100):
                if refusal := socket.recv():
                    raise SpectideError(refusal.decode())
                return
    raise NotLiveError(f"No run is live in {run_folder}. Its own command resumes it.")


def state_of(run_folder: Path) -> State:
    """`stopped` is on request with work left, and `cut short` by a kill, a crash or a fault."""
    is_live = _door(run_folder) is not None  # first, as a run notes its ending before it leaves
    with JournalReader(run_folder) as reader:
        ending: State | Literal["open"] = reader.recall(ENDING) or "ended"
    if ending == "open":
        return "live" if is_live else "cut short"
    return ending


def _decoded(frame: bytes) -> Command:
    try:
        command: Command = msgspec.msgpack.decode(frame, type=Command)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SpectideError("The run does not know this command. Use one version.") from error
    return command


def _door(run_folder: Path) -> _Door | None:
    with suppress(OSError, msgspec.DecodeError, psutil.Error):
        door = msgspec.json.decode((run_folder / CONTROL_FILE).read_bytes(), type=_Door)
        process = psutil.Process(door.pid)
        if abs(_age_mark(process) - door.began) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return door
    return None


def _age_mark(process: psutil.Process) -> float:
    """Linux dates a process from the boot, whose own date moves when the clock is set."""
    return float(process.create_time() - (psutil.boot_time() if psutil.LINUX else 0))
