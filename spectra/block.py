"""What acquisition hands to the stream."""

from msgspec import Struct

from .spectra import Kind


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


class WholeFile(Struct, frozen=True, tag=True):
    """A file for `read`."""

    path: str


class Block(Struct, frozen=True):
    """A tile, a well or a batch of points."""

    source: str  # its identity in the run: the same again when a file is rewritten
    revision: str  # changes when the file does
    written: float  # when the last byte was written, in seconds since the epoch
    data: BandMajor | WholeFile
    place: Place | None = None
