"""What is in each well of each plate."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from ..errors import SpectideError
from ..sheets import column_key
from ..wells import LAYOUTS, Layout, parse_well, plate_layout
from .forms import FIELDS, WellRow, well_rows

Role = Literal["sample", "blank", "control"]
BLANKS = ("blank", "background")
UNUSED = ("", "-", "–", "—", "empty", "unused")
ROLES: dict[str, Role] = {
    **dict.fromkeys(("sample", "patient", "unknown"), "sample"),
    **dict.fromkeys(BLANKS, "blank"),
    **dict.fromkeys(("control", "qc", "positivecontrol", "negativecontrol"), "control"),
}
_CONTROL = re.compile(r"control\s*(?::\s*(.*))?", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """One well that is in use. Text that the map does not give is ""."""

    plate: str
    well: str
    role: Role = "sample"
    patient: str = ""  # or the control's name
    preparation: str = ""
    replicate: str = ""
    label: str = ""  # the known class, for training
    expected: str = ""  # the class that a control must get
    others: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class PlateMap:
    """`entries` run plate by plate, and within a plate row by row."""

    entries: tuple[Entry, ...]
    layout: Layout
    notes: tuple[str, ...] = field(default=(), compare=False)

    @cached_property
    def plates(self) -> list[str]:
        """In the map's order; [""] for a map of one plate that it does not name."""
        return list(dict.fromkeys(entry.plate for entry in self.entries))

    def plate_named(self, name: str) -> str | None:
        """The map's spelling of a barcode or a folder's name. An unnamed plate goes by any."""
        return "" if self.plates == [""] else self._spellings.get(_plate_key(name))

    def find(self, plate: str, well: str) -> Entry | None:
        return self._places.get((self.plate_named(plate), parse_well(well)))

    def on(self, plate: str) -> list[Entry]:
        name = self.plate_named(plate)
        return [entry for entry in self.entries if entry.plate == name]

    def patients(self) -> dict[str, list[Entry]]:
        """Each patient's wells, on whichever plates they lie."""
        return _by_patient(entry for entry in self.entries if entry.role == "sample")

    def controls(self, plate: str) -> dict[str, list[Entry]]:
        """The wells of each control on one plate."""
        return _by_patient(entry for entry in self.on(plate) if entry.role == "control")

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {_plate_key(plate): plate for plate in self.plates}

    @cached_property
    def _places(self) -> dict[tuple[str | None, str], Entry]:
        return {(entry.plate, entry.well): entry for entry in self.entries}


def read_plate_map(path: str | PathLike[str], wells: int | None = None) -> PlateMap:
    """Reads a long table or grids. Without `wells`, the plates are the smallest that fit."""
    source = Path(path).expanduser()
    rows, notes = well_rows(source)
    layout = _layout(source, rows, wells)
    named = any("patient" in row.cells for row in rows)
    found = [(row, _entry(row, named)) for row in _respelt(rows, notes)]
    idle = [row for row, entry in found if entry is None and row.get("preparation")]
    if idle:
        notes.append(
            f"{len(idle)} wells have a preparation but no patient, and count as unused, "
            f"such as {idle[0].well} ({idle[0].where})."
        )
    used = [(row, entry) for row, entry in found if entry is not None]
    if not used:
        raise SpectideError(f"{source} has no well in use. Name the patient in each one.")
    _refuse_contradictions([row for row, _ in found], used)
    order = {plate: at for at, plate in enumerate(dict.fromkeys(e.plate for _, e in used))}
    entries = sorted((entry for _, entry in used), key=lambda e: (order[e.plate], e.well))
    return PlateMap(tuple(entries), layout, tuple(notes))


def _plate_key(name: str) -> str:
    """`Plate 3`, `plate_3` and `3` are one plate."""
    return re.sub(r"^plate[\s_\-]*(?=.)", "", _name_key(name))


def _name_key(name: str) -> str:
    return " ".join(normalize("NFC", name).casefold().split())


def _by_patient(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    wells = defaultdict(list)
    for entry in entries:
        wells[entry.patient].append(entry)
    return dict(wells)


def _layout(source: Path, rows: list[WellRow], wells: int | None) -> Layout:
    if wells is None:
        return next(fit for fit in LAYOUTS.values() if all(row.well in fit for row in rows))
    layout = plate_layout(wells)
    for row in rows:
        if row.well not in layout and row.filled:
            raise SpectideError(
                f"{row.where}: a plate of {wells} wells has no {row.well}. Correct the map, or "
                "the number of wells."
            )
    return layout


def _respelt(rows: list[WellRow], notes: list[str]) -> list[WellRow]:
    """Names that differ only in letter case are one, spelt as they first were."""
    keys = {"plate": _plate_key, "patient": _name_key, "preparation": column_key}
    first: dict[tuple[str, str], str] = {}
    respelt = []
    for row in rows:
        cells = dict(row.cells)
        for name in keys.keys() & cells.keys():
            typed = cells[name]
            cells[name] = first.setdefault((name, keys[name](typed)), typed)
            note = f"{typed!r} is taken as the {name} {cells[name]!r}."
            if typed != cells[name] and note not in notes:
                notes.append(note)
        respelt.append(replace(row, cells=cells))
    return respelt


def _entry(row: WellRow, named: bool) -> Entry | None:
    """`named` says whether the map names patients at all. If not, each well is its own."""
    patient, expected, label = row.get("patient"), row.get("expected"), row.get("label")
    stated = row.get("role")
    if stated and stated.casefold() in UNUSED:
        return None
    if stated and column_key(stated) not in ROLES:
        raise SpectideError(
            f"{row.where}: the role of {row.well} is {stated!r}. Write sample, blank, control or "
            "empty, or rename the column."
        )
    role = ROLES.get(column_key(stated))
    control = _CONTROL.fullmatch(patient)
    if role is None:
        role = "blank" if patient.casefold() in BLANKS else "sample"
        role = "control" if control or expected else role
    if role == "control":
        expected = expected or (control and control[1]) or label
        patient = patient or ": ".join(filter(None, ("control", expected)))
    elif expected:
        raise SpectideError(
            f"{row.where}: {row.well} is a {role}, but has an expected class. Make it a control, "
            "or put its class under `label`."
        )
    elif role == "sample" and not named and (row.filled or len(row.cells.keys() - {"plate"}) == 0):
        patient = f"{row.get('plate')} {row.well}".strip()
    elif role == "sample" and patient.casefold() in UNUSED:
        if stated or label:
            raise SpectideError(
                f"{row.where}: {row.well} has no patient. Name one in every well of a sample, "
                "without merging cells, or give it the role empty."
            )
        return None
    return Entry(
        row.get("plate"),
        row.well,
        role,
        "" if role == "blank" else patient,
        row.get("preparation"),
        row.get("replicate"),
        label,
        expected,
        {name: cell for name, cell in row.cells.items() if name not in FIELDS},
    )


def _refuse_contradictions(rows: list[WellRow], used: list[tuple[WellRow, Entry]]) -> None:
    places: dict[tuple[str, str], WellRow] = {}
    for row in rows:
        if (earlier := places.setdefault((row.get("plate"), row.well), row)) is not row:
            raise SpectideError(
                f"{row.where}: well {row.well} is given twice, first on line {earlier.line}. "
                "Keep one, or name the plate of each."
            )
    some_plate = any(entry.plate for _, entry in used)
    replicates: dict[tuple[str, ...], Entry] = {}
    subjects: dict[tuple[str, str], Entry] = {}
    for row, entry in used:
        if some_plate and not entry.plate:
            raise SpectideError(
                f"{row.where}: {entry.well} has no plate. Name it, as for the rest."
            )
        if entry.role == "blank":
            continue
        key = (entry.plate, entry.patient, entry.preparation, entry.replicate)
        if entry.replicate and (twin := replicates.setdefault(key, entry)) is not entry:
            raise SpectideError(
                f"{row.where}: {twin.well} and {entry.well} are both replicate {entry.replicate} "
                f"of {entry.patient!r}. Check the patient, the preparation and the number."
            )
        other = subjects.setdefault((entry.plate, entry.patient), entry)
        if (other.role, other.expected) != (entry.role, entry.expected):
            raise SpectideError(
                f"{row.where}: {entry.patient!r} has another role or expected class in "
                f"{entry.well} than in {other.well}. Make them agree, or use two names."
            )
