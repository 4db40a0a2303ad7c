"""The journal's tables of plates, wells, patients and controls, and reading them.

They follow the journal's entries by a moment. Whatever rests on an entry that they have not taken
in yet reads as waiting, so that a kill in that moment shows no outdated call.
"""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from ...spectra.plate_maps.plate_map import Entry, PlateMap
from ...spectra.wells import LAYOUTS
from ..journal.format import connect_to_read, refusing

if TYPE_CHECKING:
    import pandas as pd

Name = Literal["plates", "wells", "patients", "controls"]
Row = dict[str, Any]
LABELLED = ("ok", "uncertain")

SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS plate_progress (change INTEGER NOT NULL);  -- of entries, taken in
CREATE TABLE IF NOT EXISTS plates (
    plate TEXT PRIMARY KEY, format INTEGER NOT NULL, state TEXT NOT NULL DEFAULT '',
    distrust TEXT NOT NULL DEFAULT ''
);
CREATE TABLE IF NOT EXISTS plate_wells (
    source TEXT PRIMARY KEY, plate TEXT, well TEXT, role TEXT, patient TEXT, preparation TEXT,
    replicate TEXT, expected TEXT, label TEXT, confidence REAL, status TEXT, reason TEXT,
    flag TEXT, sample TEXT, file TEXT, path TEXT, time REAL, entry INTEGER
);
CREATE TABLE IF NOT EXISTS plate_calls (
    id INTEGER PRIMARY KEY, current INTEGER NOT NULL,
    plate TEXT,  -- of a control; NULL for a patient
    name TEXT NOT NULL, label TEXT, confidence REAL, probability TEXT, cause TEXT, reason TEXT,
    used TEXT, model TEXT, inputs TEXT, time REAL
);
CREATE INDEX IF NOT EXISTS current_calls ON plate_calls (name) WHERE current;
COMMIT;
"""
COLUMNS: dict[Name, tuple[str, ...]] = {
    "plates": ("plate", "format", "state", "expected", "measured", "withheld"),
    "wells": (
        *("plate", "well", "role", "patient", "preparation", "replicate", "expected", "label"),
        *("confidence", "status", "reason", "flag", "sample", "file", "path", "source", "time"),
    ),
    "patients": (
        *("patient", "call", "confidence", "status", "reason", "flag", "plates", "wells"),
        *("good_wells", "model", "time"),
    ),
    "controls": (
        *("plate", "control", "well", "expected", "label", "confidence", "value", "passed"),
        *("reason", "time"),
    ),
}


class PlateTables:
    """All four tables as they are at one moment. They are empty for a run without wells."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        folder = Path(folder)
        with closing(connect_to_read(folder)) as database, refusing(folder, "read"):
            database.row_factory = sqlite3.Row
            database.execute("BEGIN")
            kept = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'plates'").fetchone()

            def select(query: str) -> list[Row]:
                return [dict(row) for row in database.execute(query)] if kept else []

            self.plates = select("SELECT * FROM plates ORDER BY rowid")
            self.wells = select(
                "SELECT w.* FROM plate_wells w JOIN plates p USING (plate) ORDER BY p.rowid, well"
            )
            calls = select("SELECT * FROM plate_calls WHERE current")
            behind = select(
                "SELECT source FROM entries WHERE change > (SELECT change FROM plate_progress)"
            )
        self._behind = {row["source"] for row in behind}
        self._calls = {(call["plate"], call["name"]): call for call in calls}
        self._withheld = {plate["plate"]: plate["distrust"] for plate in self.plates}
        self._unsettled: set[str] = set()  # plates with a control that is being judged again
        for well in self.wells:
            if well["source"] in self._behind:
                well |= {"label": "", "confidence": None, "status": "waiting", "reason": ""}
        self.controls = [self._control(wells) for wells in self._groups("control", "plate")]
        self.patients = [self._patient(wells) for wells in self._groups("sample")]
        self._complete_plates()

    def frame(self, name: Name) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame(getattr(self, name), columns=COLUMNS[name])
        types: Row = {"confidence": float, "value": float, "passed": "boolean", "time": float}
        frame = frame.astype({key: kind for key, kind in types.items() if key in frame})
        if "time" in frame:
            frame["time"] = pd.to_datetime(frame["time"], unit="s", utc=True).dt.round("ms")
        return frame

    def plate_map(self) -> PlateMap | None:
        """As the run last had it, whatever has become of its file."""
        names = ("plate", "well", "role", "patient", "preparation", "replicate", "expected")
        mapped = (well for well in self.wells if well["patient"] or well["role"] == "blank")
        entries = tuple(Entry(**{name: well[name] for name in names}) for well in mapped)
        return (
            PlateMap(entries, LAYOUTS[max(p["format"] for p in self.plates)]) if entries else None
        )

    def _groups(self, role: str, *also_by: str) -> list[list[Row]]:
        groups: dict[tuple[str, ...], list[Row]] = {}
        for well in self.wells:
            if well["role"] == role and well["patient"]:
                groups.setdefault(tuple(well[k] for k in ("patient", *also_by)), []).append(well)
        return list(groups.values())

    def _call(self, plate: str | None, wells: list[Row]) -> Row | None:
        settled = self._behind.isdisjoint(well["source"] for well in wells)
        return self._calls.get((plate, wells[0]["patient"])) if settled else None

    def _control(self, wells: list[Row]) -> Row:
        plate, name, expected = (wells[0][key] for key in ("plate", "patient", "expected"))
        row = dict.fromkeys(COLUMNS["controls"]) | {"label": "", "reason": ""}
        row |= {"plate": plate, "control": name, "expected": expected}
        row["well"] = " ".join(well["well"] for well in wells)
        call = self._call(plate, wells)
        if call is None:
            if not self._behind.isdisjoint(well["source"] for well in wells):
                self._unsettled.add(plate)
            return row
        row |= {key: call[key] for key in ("label", "confidence", "time")}
        if expected:
            row["passed"] = call["label"] == expected
            row["value"] = msgspec.json.decode(call["probability"]).get(expected)
        else:
            row["passed"] = call["cause"] in ("", "low confidence")
            row["value"] = len(msgspec.json.decode(call["used"])) / len(wells)
        if not row["passed"]:
            row["reason"] = call["reason"] if call["cause"] else f"It was called {call['label']}."
            failure = f"its control {name!r} failed"
            self._withheld[plate] = self._withheld[plate] or failure
        _label_wells(wells, call, "")
        return row

    def _patient(self, wells: list[Row]) -> Row:
        plates = list(dict.fromkeys(well["plate"] for well in wells))
        row = dict.fromkeys(COLUMNS["patients"]) | {"call": "", "reason": "", "model": ""}
        row |= {"patient": wells[0]["patient"], "plates": "; ".join(plates), "wells": len(wells)}
        row["good_wells"] = sum(well["status"] in LABELLED for well in wells)
        row["flag"] = next((well["flag"] for well in wells if well["flag"]), "")
        call = self._call(None, wells) if self._unsettled.isdisjoint(plates) else None
        if spoilt := [plate for plate in plates if self._withheld[plate]]:
            row |= {"status": "withheld", "reason": self._why_withheld(spoilt[0])}
        elif call is None:
            row["status"] = "waiting"
        else:
            row |= {key: call[key] for key in ("confidence", "reason", "model", "time")}
            row |= {"call": call["label"], "status": "called" if call["label"] else "no call"}
            row["good_wells"] = len(msgspec.json.decode(call["used"])) or row["good_wells"]
        lacking = row["reason"] or "The patient has no call yet."
        _label_wells(wells, call if row["status"] == "called" else None, lacking)
        return row

    def _complete_plates(self) -> None:
        plates = {plate["plate"]: plate for plate in self.plates}
        for name, plate in plates.items():
            plate |= {"expected": 0, "measured": 0, "withheld": self._withheld[name], "open": 0}
        for well in self.wells:
            plate = plates[well["plate"]]
            if well["role"] != "blank":
                plate["expected"] += 1
                plate["measured"] += well["status"] not in ("waiting", "missing")
                plate["open"] += well["status"] == "waiting"
            is_withheld = plate["withheld"] and well["role"] != "control"
            if is_withheld and (well["status"] in LABELLED or well["source"] in self._behind):
                well |= {"label": "", "confidence": None}
                well["reason"] = self._why_withheld(well["plate"])
        for plate in self.plates:
            begun = "measuring" if plate.pop("open") else "done"
            plate["state"] = plate["state"] or (begun if plate["measured"] else "waiting")

    def _why_withheld(self, plate: str) -> str:
        return f"Plate {plate} is withheld: {self._withheld[plate]}.".replace("  ", " ")


def _label_wells(wells: list[Row], call: Row | None, lacking: str) -> None:
    """A patient model gives a sound well no label of its own, so it shows its patient's call."""
    used = set(msgspec.json.decode(call["used"])) if call else set()
    for well in wells:
        if well["status"] == "ok" and not well["label"]:
            if call and call["label"]:
                well |= {"label": call["label"], "confidence": call["confidence"]}
                well["reason"] = "" if well["source"] in used else "left out of the call"
            else:
                well["reason"] = call["reason"] if call else lacking
