"""The folder of a simulation of plates, and OPUS/LAB measuring them by itself."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from ...spectra.errors import SpectideError
from ...spectra.plate_maps.plate_map import Entry
from ...spectra.spectra import Spectra
from .folder import TRUTH, SimulatorFolder
from .opus import DEFAULT_SCANS, SECONDS_PER_SCAN, Measurement
from .opus_file import opus_file
from .spotted import Plates
from .wire import Clock

PLATE_MAP, SPECTRA = "plate-map.csv", "spectra"
COLUMNS = ("plate", "well", "role", "patient", "preparation", "replicate")


class PlateFolder(SimulatorFolder):
    def __init__(self, path: Path, plates: Plates, settings: Mapping[str, object]) -> None:
        super().__init__(path, settings, also=(PLATE_MAP, SPECTRA))
        self.plates, self.spectra = plates, path / SPECTRA
        self.spectra.mkdir(exist_ok=True)
        self._times = Counter((row["plate"], row["well"]) for row in self.measured())
        entries = plates.truth.entries
        filled = [entry for entry in entries if entry.role != "blank"]
        self.write_once(PLATE_MAP, lambda file: _write(file, entries, "expected"))
        self.write_once(TRUTH, lambda file: _write(file, filled, "label", "content"))

    def spectrum_of(self, measurement: Measurement) -> Spectra:
        """Measures a well, and logs that."""
        plate, well = measurement.plate or "", measurement.well or ""
        spectrum = self.plates.spectrum(plate, well, self._times[plate, well])
        self._log(measurement)
        return spectrum

    def play_opus_lab(self, clock: Clock) -> Iterator[Path]:
        """Writes a folder for each plate, and in it a file for each well that has none yet."""
        for entry in self.plates.truth.entries:
            if Path(entry.plate).name != entry.plate or entry.plate == "..":
                raise SpectideError(f"Plate {entry.plate!r} cannot name a folder. Rename it.")
            path = self.spectra / entry.plate / f"sample_{entry.well[0]}{int(entry.well[1:])}.0"
            if entry.role == "blank" or (self._times[entry.plate, entry.well] and path.exists()):
                continue
            clock.wait(SECONDS_PER_SCAN * DEFAULT_SCANS)
            if clock.stopped.is_set():
                return
            found = self.plates.spectrum(entry.plate, entry.well)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(opus_file(found.axis, found.values[0], entry.patient, well=entry.well))
            self._log(Measurement(entry.plate, entry.well, path))
            yield path

    def _log(self, measurement: Measurement) -> None:
        plate, well = measurement.plate or "", measurement.well or ""
        self._times[plate, well] += 1
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        self.log_measurement(plate=plate, well=well, file=measurement.path.name, time=now)


def _write(path: Path, entries: Iterable[Entry], *further: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(
            file, (*COLUMNS, *further), extrasaction="ignore", lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows({**entry.others, **vars(entry)} for entry in entries)
