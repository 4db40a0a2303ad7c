"""What the coordinator and its workers say to each other: a version byte, then MessagePack."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ..spectra.block import Block
from ..spectra.errors import SpectideError
from .journal.records import Digest, Recorded, Result

VERSION = b"\x01"
CHUNK = 1 << 20  # bytes of data in one message to a worker on another host
LARGEST = 1 << 27  # bytes in a message from one; ZeroMQ hangs up on a larger one


class Message(Struct, frozen=True, tag=True):
    pass


class Hello(Message, frozen=True):
    pid: int
    host: Annotated[str, Meta(max_length=255)] = ""


class UseModel(Message, frozen=True):
    """For the work that follows. Without a model, both are empty."""

    content: bytes
    digest: str
    wells: bool = False  # whether to make ready for OPUS files


class Ready(Message, frozen=True):
    """The model is loaded, and the worker may hold `credit` blocks at a time."""

    model: str
    credit: Annotated[int, Meta(ge=1, le=4)]
    rate: Annotated[float, Meta(gt=0)] | None = None  # spectra a second, roughly


class Beat(Message, frozen=True):
    """Between hosts, each side says now and then that it is still there."""


class Rejoin(Message, frozen=True):
    """The coordinator does not know this worker, or no longer does."""


class Fetch(Message, frozen=True):
    """Asks for some `bands` of a task's block, or for the `file` of one of its stamps."""

    task: int
    bands: tuple[int, int] | None = None  # start and stop
    file: int = 0


class Chunk(Message, frozen=True):
    content: bytes


class Fetched(Message, frozen=True):
    """Ends the chunks of a fetch, or says why there are none."""

    digest: Digest | None
    fault: str = ""
    may_pass: bool = True


class Work(Message, frozen=True):
    task: int
    block: Block


class Classified(Message, frozen=True):
    task: int
    result: Result


class Seen(Message, frozen=True):
    task: int
    result: Recorded


class Refused(Message, frozen=True):
    """Reading these bytes again would not help."""

    task: int
    reason: str
    is_fault: bool = True


class Unread(Message, frozen=True):
    """The file was changing, locked or out of reach, so a later try may succeed."""

    task: int
    reason: str


Reply = Classified | Seen | Refused | Unread
FromWorker = Hello | Ready | Beat | Fetch | Reply
ToWorker = UseModel | Work | Beat | Rejoin | Chunk | Fetched

_from_worker: msgspec.msgpack.Decoder[FromWorker] = msgspec.msgpack.Decoder(FromWorker)
_to_worker: msgspec.msgpack.Decoder[ToWorker] = msgspec.msgpack.Decoder(ToWorker)


def encode(message: Message) -> bytearray:
    frame = bytearray(VERSION)
    msgspec.msgpack.Encoder().encode_into(message, frame, len(VERSION))
    return frame


def from_worker(frame: bytes | memoryview) -> FromWorker:
    try:
        return _from_worker.decode(_body(frame))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SpectideError("A message could not be understood.") from error


def to_worker(frame: bytes | memoryview) -> ToWorker:
    return _to_worker.decode(_body(frame))


def _body(frame: bytes | memoryview) -> memoryview:
    if frame[:1] != VERSION:
        raise SpectideError(
            "A message came from another version of Spectide. Run one version throughout."
        )
    return memoryview(frame)[1:]
