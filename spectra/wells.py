"""Wells of a microplate."""

import re
from dataclasses import dataclass

from .errors import SpectideError

_WELL = re.compile(r"([A-P]) ?0*([1-9]|1[0-9]|2[0-4])", re.IGNORECASE | re.ASCII)
_IN_FILE_NAME = re.compile(r"(?:^|[_\- ])([A-P][0-9]{1,2})(?:\.\w+)*$", re.IGNORECASE)


def source_of(plate: str, well: str) -> str:
    """A well's identity in a run, which stays the same however often it is measured."""
    return f"{plate}/{well}" if plate else well


def as_well(text: str) -> str | None:
    """The well in its one spelling ("a2" is "A02"), or None if the text is no well."""
    found = _WELL.fullmatch(text.strip())
    return f"{found[1].upper()}{int(found[2]):02}" if found else None


def parse_well(text: str) -> str:
    """As `as_well`, but refuses text that is no well."""
    well = as_well(text)
    if well is None:
        raise SpectideError(f"{text!r} is not a well. Write a row A-P and a column 1-24, as in A5.")
    return well


def well_in_name(file_name: str) -> str | None:
    """The well with which a name such as `soil_A5.0` ends."""
    found = _IN_FILE_NAME.search(file_name)
    return as_well(found[1]) if found else None


def well_position(well: str) -> tuple[int, int]:
    """Row and column, counted from 0 at A01."""
    well = parse_well(well)
    return ord(well[0]) - ord("A"), int(well[1:]) - 1


def well_name(row: int, col: int) -> str:
    return f"{chr(ord('A') + row)}{col + 1:02}"


@dataclass(frozen=True)
class Layout:
    rows: int
    cols: int

    @property
    def wells(self) -> list[str]:
        """Every well, row by row."""
        return [well_name(row, col) for row in range(self.rows) for col in range(self.cols)]

    def __len__(self) -> int:
        return self.rows * self.cols

    def __contains__(self, well: str) -> bool:
        row, col = well_position(well)
        return row < self.rows and col < self.cols


LAYOUTS = {24: Layout(4, 6), 96: Layout(8, 12), 384: Layout(16, 24)}


def plate_layout(wells: int) -> Layout:
    if wells not in LAYOUTS:
        raise SpectideError(f"A plate of {wells} wells is not known. Choose 24, 96 or 384.")
    return LAYOUTS[wells]
