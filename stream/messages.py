"""What the coordinator and its workers say to each other: a version byte, then MessagePack."""

import msgspec
from msgspec import Struct

from ..spectra.block import Block
from ..spectra.errors import SpectideError
from .journal_records import Result

VERSION = b"\x01"


class Message(Struct, frozen=True, tag=True):
    pass


class Hello(Message, frozen=True):
    pid: int


class UseModel(Message, frozen=True):
    content: bytes


class Ready(Message, frozen=True):
    """The model is loaded, and the worker may hold `credit` blocks at a time."""

    model: str
    credit: int


class Work(Message, frozen=True):
    task: int
    block: Block


class Classified(Message, frozen=True):
    task: int
    result: Result


class Refused(Message, frozen=True):
    """Reading these bytes again would not help."""

    task: int
    reason: str
    is_fault: bool = True


class Unread(Message, frozen=True):
    """The file was changing, locked or out of reach, so a later try may succeed."""

    task: int
    reason: str


Reply = Classified | Refused | Unread
FromWorker = Hello | Ready | Reply
ToWorker = UseModel | Work

_from_worker: msgspec.msgpack.Decoder[FromWorker] = msgspec.msgpack.Decoder(FromWorker)
_to_worker: msgspec.msgpack.Decoder[ToWorker] = msgspec.msgpack.Decoder(ToWorker)


def encode(message: Message) -> bytearray:
    frame = bytearray(VERSION)
    msgspec.msgpack.Encoder().encode_into(message, frame, len(VERSION))
    return frame


def from_worker(frame: bytes | memoryview) -> FromWorker:
    return _from_worker.decode(_body(frame))


def to_worker(frame: bytes | memoryview) -> ToWorker:
    return _to_worker.decode(_body(frame))


def _body(frame: bytes | memoryview) -> memoryview:
    if frame[:1] != VERSION:
        raise SpectideError(
            "A message came from another version of Spectide. Run one version throughout."
        )
    return memoryview(frame)[1:]
