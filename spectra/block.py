"""What acquisition hands to the stream."""

import os
from pathlib import Path
from threading import Event
from typing import Literal, Self

import msgspec
import xxhash
from msgspec import Struct

from .spectra import Kind

Cell = str | int | float | bool | None
Labels = dict[str, Cell]  # one row of metadata, such as plate, well and patient


class Picture(Struct, frozen=True):
    """A map that blocks fill in. Its extent is what is expected so far, and may grow."""

    key: str  # one per acquisition, even where two share a folder and a name
    name: str
    rows: int
    cols: int
    pixel_um: float | None = None


class Place(Struct, frozen=True):
    """The rectangle that a block fills, in pixels. Row 0 is the top."""

    picture: str
    row: int
    col: int
    rows: int
    cols: int


class BandMajor(Struct, frozen=True, tag=True):
    """Little-endian float32 in a file, one plane of the block's pixels per band."""

    path: str
    offset: int
    plane_bytes: int
    bottom_up: bool
    axis: bytes  # float64, ascending
    kind: Kind
    unit: str
    percent: bool | None = None


class CubePart(Struct, frozen=True, tag=True):
    """The spectra of a large image file that fill the block's place, from number `start` on."""

    path: str
    start: int
    axis: bytes  # float64, ascending
    kind: Kind
    unit: str
    percent: bool | None = None
    notes: tuple[str, ...] = ()
    given_unit: str | None = None


class WholeFile(Struct, frozen=True, tag=True):
    """A file for `read`."""

    path: str
    kind: Kind | None = None  # as the user gave it, for formats that do not say
    unit: str | None = None


Data = BandMajor | CubePart | WholeFile


class Stamp(Struct, frozen=True):
    """The state of a file, by which a change to it is noticed."""

    path: str
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: str) -> Self:
        status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
        return cls(path, status.st_size, status.st_mtime_ns)

    @classmethod
    def at(cls, path: str, revision: str) -> Self:
        size, modified_ns = revision.split("@")
        return cls(path, int(size), int(modified_ns))

    @property
    def revision(self) -> str:
        return f"{self.size}@{self.modified_ns}"

    @property
    def written(self) -> float:
        return self.modified_ns / 1e9


class Block(Struct, frozen=True):
    """A tile, a well or a batch of points."""

    source: str  # its identity in the run: the same again when a file is rewritten
    revision: str  # changes when the file does
    written: float  # when the last byte was written, in seconds since the epoch
    data: Data
    place: Place | None = None
    stamps: tuple[Stamp, ...] = ()  # an answer counts only if these still hold after the read
    meta: Labels = {}  # for each of its result's rows, in place of what the file says
    inferred: bool = False  # its place was not measured, and its data are a neighbour's

    def labelled(self, source: str, meta: Labels) -> Self:
        """Other metadata make another revision, so that a corrected plate map takes effect."""
        mark = xxhash.xxh3_64_hexdigest(msgspec.json.encode(meta, order="sorted"))
        revision = f"{self.revision}+{mark}"
        return msgspec.structs.replace(self, source=source, revision=revision, meta=meta)


def file_block(path: Path, source: str, kind: Kind | None = None, unit: str | None = None) -> Block:
    """A file that stands alone, as it is now."""
    return stamped_block((Stamp.of(str(path)),), source, kind, unit)


def stamped_block(
    stamps: tuple[Stamp, ...], source: str, kind: Kind | None, unit: str | None
) -> Block:
    """The first stamp is the data file's, and any others are its headers'."""
    revision = "+".join([*(stamp.revision for stamp in stamps), *filter(None, [kind, unit])])
    data = WholeFile(stamps[0].path, kind, unit)
    return Block(source, revision, stamps[0].written, data, stamps=stamps)


class Unusable(Struct, frozen=True):
    """A block that is known to hold nothing to classify, without being read."""

    block: Block
    reason: str
    is_fault: bool = True  # a background is none


class Missing(Struct, frozen=True):
    """Sources that were expected and never came."""

    places: tuple[tuple[str, Place | Labels], ...]
    reason: str = "never arrived"


class Withdrawn(Struct, frozen=True):
    """Sources whose file now goes by other names. Their results cease to be current."""

    sources: tuple[str, ...]


class Question(Struct, frozen=True):
    """What the operator must decide before the source goes on."""

    key: str
    text: str
    choices: tuple[str, ...] = ()  # none for free text


class Standing(Struct, frozen=True):
    """What a source is waiting for, if anything."""

    paused: bool = False
    question: Question | None = None
    out_of_reach: bool = False  # its folder


class Receipt(Struct, frozen=True):
    """`done` is set once the findings before it are on the disk, blocks' answers apart."""

    done: Event = msgspec.field(default_factory=Event)


class Remark(Struct, frozen=True):
    """For the run's log. An error leaves the run incomplete."""

    message: str
    level: Literal["info", "warning", "error"] = "info"
    halts: bool = False  # the run cannot go on until someone acts


class Memo(Struct, frozen=True):
    """What a source must know again when the run is resumed."""

    key: str
    value: str


class Past(Struct, frozen=True):
    """What a source is told of the run that it resumes."""

    memos: dict[str, str] = {}
    revisions: dict[str, list[str]] = {}  # of each tile that was taken, oldest first


Finding = Picture | Block | Unusable | Missing | Withdrawn | Remark | Memo | Standing | Receipt
