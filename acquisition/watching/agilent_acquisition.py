"""One acquisition's map, and telling it from the next that is saved under the same name."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path, PurePosixPath

from msgspec import Struct

from ...spectra.block import Finding, Missing, Picture, Place, Remark, Stamp
from ...spectra.formats.agilent import TILE_NAME, Position
from ...spectra.formats.agilent_groups import tile_group
from ...spectra.formats.agilent_header import Header

MOST_MISSING = 100_000  # tiles; a larger gap is a misnamed file


class Acquisition(Struct):
    """It is kept in the run, so that a resumed run knows which acquisition it was following."""

    example: str  # the source name of one of its tiles
    identity: str
    header_ns: int
    number: int = 1  # among those of its name
    side: int = 0  # until a tile has settled it
    down: int = 0
    across: int = 0
    left_behind: dict[str, str] = {}  # revisions of the files of earlier acquisitions, by name
    group: str = ""  # the id that its tiles bear, where the header gives one
    header_came_last: bool = False  # noted when its tiles' revisions are forgotten

    @property
    def key(self) -> str:
        example = PurePosixPath(self.example)
        tile = TILE_NAME.fullmatch(example.name)
        return self._numbered(str(example.parent / (tile[1] if tile else example.stem)))

    def source(self, name: str) -> str:
        return self._numbered(str(PurePosixPath(self.example).with_name(name)))

    def owns(self, tile: Stamp) -> bool | None:
        """None where the header or the tile has no id, which leaves only their dates to go by."""
        group = self.group and tile_group(Path(tile.path))
        return group == self.group if group else None

    def picture(self, header: Header) -> Picture:
        rows, cols = self.down * self.side, self.across * self.side
        return Picture(self.key, self.key, rows, cols, header.pixel_um)

    def place(self, position: Position) -> Place | None:
        row, col = (index * self.side for index in position)
        return Place(self.key, row, col, self.side, self.side) if self.side else None

    def gaps(self, arrived: dict[str, list[str]]) -> Iterator[Finding]:
        tile = TILE_NAME.fullmatch(PurePosixPath(self.example).name)
        if tile is None or not self.side:
            return
        if self.down * self.across > MOST_MISSING:
            size = f"{self.across} × {self.down} tiles"
            yield Remark(f"{self.key} would span {size}. Check its tiles' names.", "error")
            return
        places = []
        for down, across in product(range(self.down), range(self.across)):
            source = self.source(f"{tile[1]}_{across:04}_{down:04}{self.example[-4:]}")
            if source not in arrived and (place := self.place((down, across))):
                places.append((source, place))
        if places:
            yield Missing(tuple(places))

    def _numbered(self, name: str) -> str:
        return name if self.number == 1 else f"{name} ({self.number})"


def identity_of(header: Header) -> str:
    return header.acquisition_id or f"{header.spacing},{header.first_index},{header.points}"


class Succession:
    """Sorts a set's present tiles between a map and the acquisition that a new header begins.

    The vendor does not say whether a header is written before its tiles or after them, so the
    next acquisition is taken to keep the order that this one had.
    """

    def __init__(
        self, current: Acquisition, header: Stamp, tiles: list[Stamp], arrived: dict[str, list[str]]
    ) -> None:
        self._map, self._header = current, header
        self._taken = {
            tile: [
                Stamp.at(tile.path, revision)
                for revision in arrived.get(current.source(Path(tile.path).name), [])
            ]
            for tile in tiles
        }
        self._header_came_last = current.header_came_last or any(
            taken.modified_ns < current.header_ns for each in self._taken.values() for taken in each
        )

    def has_begun(self) -> bool:
        """For headers without an id, whose being saved again proves nothing by itself."""
        return any(taken and self.is_next(tile) for tile, taken in self._taken.items())

    def is_next(self, tile: Stamp) -> bool:
        if self._map.left_behind.get(Path(tile.path).name) == tile.revision:
            return False
        if self.was_taken(tile):
            return self.overwritten(tile) is not None
        between = self._map.header_ns <= tile.modified_ns < self._header.modified_ns
        return self._header_came_last or not between

    def was_taken(self, tile: Stamp) -> bool:
        return tile in self._taken[tile]

    def overwritten(self, tile: Stamp) -> Stamp | None:
        """The map's own revision of a tile that the next acquisition replaced before its header."""
        own = [taken for taken in self._taken[tile] if taken.modified_ns <= self._map.header_ns]
        replaced = self._header_came_last and tile.modified_ns > self._map.header_ns
        return own[-1] if own and replaced else None
