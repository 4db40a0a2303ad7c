"""The spectra that `spectide train` learns from: files, plates with their map, and past runs."""

from dataclasses import dataclass
from pathlib import Path

from ..spectra.errors import SpectideError
from ..spectra.joining import join
from ..spectra.plate_maps.labels import placed, with_plate_map
from ..spectra.plate_maps.plate_map import PlateMap
from ..spectra.reading import read
from ..spectra.spectra import Kind, Spectra
from ..stream.annotated import annotated_spectra
from ..stream.journal.format import JOURNAL
from ..stream.run import open_run


@dataclass(frozen=True)
class TrainingReader:
    kind: Kind | None = None
    unit: str | None = None
    labels: Path | None = None
    plate_map: PlateMap | None = None
    plate_pattern: str | None = None

    def __call__(self, paths: list[Path]) -> Spectra:
        spectra = join([self._read(path) for path in paths], [str(path) for path in paths])
        return spectra if self.plate_map is None else with_plate_map(spectra, self.plate_map)

    def _read(self, path: Path) -> Spectra:
        if (path / JOURNAL).is_file():
            return self._read_run(path)
        spectra = read(path, kind=self.kind, unit=self.unit, labels=self.labels)
        return spectra if self.plate_map is None else placed(spectra, path, self.plate_pattern)

    def _read_run(self, folder: Path) -> Spectra:
        """Only the run's files and places count: its own calls are no truth to learn from."""
        run = open_run(folder)
        wells = run.wells()
        if wells.empty:
            return annotated_spectra(folder)
        if self.plate_map is None:
            raise SpectideError(
                f"{folder} is a run of plates. Give the patients' known classes with --plate-map."
            )
        withheld = run.plates().query("withheld != ''")["plate"].tolist()
        wells = wells[(wells["path"].fillna("") != "") & ~wells["plate"].isin(withheld)]
        if wells.empty:
            raise SpectideError(f"{folder} has no measured well on a plate that is not withheld.")
        files = wells["path"].tolist()
        spectra = join([read(file, kind=self.kind, unit=self.unit)[:1] for file in files], files)
        spectra.meta["plate"], spectra.meta["well"] = (
            wells["plate"].tolist(),
            wells["well"].tolist(),
        )
        spectra.notes += tuple(f"Plate {name} is withheld, and was left out." for name in withheld)
        return spectra
