"""The id that ties a mosaic's tiles to its header.

In a real mosaic from Resolutions Pro 5.3, each tile holds the first 16 characters of the header's
setting `GroupID`. Agilent does not document this, and other real mosaics have neither.
"""

import io
import re
from contextlib import suppress
from pathlib import Path

import olefile

from .refusals import DAMAGE

IN_TILE = 137
_ID = rb"[0-9A-F]{8}-[0-9A-F]{7}"


def header_group(path: Path) -> str:
    """Empty where there is none. `read_header` reports a header that is damaged."""
    with suppress(OSError, *DAMAGE), olefile.OleFileIO(io.BytesIO(path.read_bytes())) as file:
        streams = [file.openstream(name).read() for name in file.listdir() if name[0] == "Spectra"]
        if found := re.search(rb"GroupID.{,48}?(%b)" % _ID, b"".join(streams), re.DOTALL):
            return found[1].decode()
    return ""


def tile_group(path: Path) -> str:
    """Empty where there is none, or it cannot be read."""
    with suppress(OSError), path.open("rb", buffering=0) as file:
        if found := re.fullmatch(_ID, file.read(IN_TILE + 16)[IN_TILE:]):
            return found[0].decode()
    return ""
