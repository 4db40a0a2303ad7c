"""Plates as they come to the reader: the blood phantom's, or a user's recorded ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, product
from typing import Literal, Protocol

import numpy as np

from ...spectra.arrays import Float64
from ...spectra.axes import resampling
from ...spectra.errors import SpectideError
from ...spectra.kinds import absorbance_from
from ...spectra.plate_maps.plate_map import Entry, PlateMap
from ...spectra.spectra import WAVENUMBER, Spectra
from ...spectra.wells import plate_layout
from .blood import AXIS, CLASSES, PREPARATIONS, Blood, Content, patient

REPLICATES, CONTROL_REPLICATES = 4, 3
TRAINING_PATIENTS = 120
SPOILT: tuple[Content, ...] = ("empty", "thin", "contaminated", "glitch")
_LAYOUT, _DONOR, _FILM, _NOISE, _TRAINING = range(5)  # separate streams of random numbers


class Plates(Protocol):
    @property
    def truth(self) -> PlateMap:
        """With each known label, and under `content` what was done to a well."""

    def spectrum(self, plate: str | None, well: str | None, earlier: int = 0) -> Spectra:
        """`earlier` counts the times that this well was measured before."""


@dataclass(frozen=True)
class BloodPlates:
    """Each plate has a blank and controls. Patients fill the rest, and run on to the next plate.

    `spoilt` is the share of patients' wells that are empty, thin, contaminated, or good but
    disturbed when first measured. `humidity` is the reach of its drift, in absorbance. The controls
    are the wrong ones on the plates in `wrong_controls`, counted from 1.
    """

    seed: int = 0
    plates: int = 3
    wells: Literal[24, 96, 384] = 384
    spoilt: float = 0.02
    humidity: float = 0.01
    wrong_controls: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if (
            self.plates < 1
            or self.seed < 0
            or not (0 <= self.spoilt <= 1 and 0 <= self.humidity <= 1)
        ):
            raise SpectideError(
                "Give at least one plate, a seed from 0, and `spoilt` and `humidity` from 0 to 1."
            )
        if not all(1 <= plate <= self.plates for plate in self.wrong_controls):
            raise SpectideError(f"Wrong controls need a plate's number, 1 to {self.plates}.")

    @cached_property
    def truth(self) -> PlateMap:
        layout = plate_layout(self.wells)
        blank, *wells = layout.wells
        entries, free = [], []
        for plate in (f"PLATE{number:03}" for number in range(1, self.plates + 1)):
            controls = list(self._controls())
            entries.append(Entry(plate, blank, "blank", others={"content": "blank"}))
            entries += [
                replace(c, plate=plate, well=w) for c, w in zip(controls, wells, strict=False)
            ]
            free += [(plate, well) for well in wells[len(controls) :]]
        whole = len(free) - len(free) % (len(PREPARATIONS) * REPLICATES)
        for (plate, well), sample in zip(free[:whole], self._samples(), strict=False):
            entries.append(replace(sample, plate=plate, well=well))
        return PlateMap(tuple(sorted(entries, key=lambda e: (int(e.plate[5:]), e.well))), layout)

    def spectrum(self, plate: str | None, well: str | None, earlier: int = 0) -> Spectra:
        entry = self.truth.find(plate, well) if plate and well else None
        at = self._order.get(entry, len(self._order))
        content: Content = entry.others["content"] if entry else "blank"  # type: ignore[assignment]
        preparation = (entry and entry.preparation) or PREPARATIONS[0]
        film = self._blood.film(self._donor(entry), preparation, content, self._random(_FILM, at))
        random = self._random(_NOISE, at, earlier)
        drift = self.humidity * (np.sin(at / 70 + self.seed) + random.normal(0, 0.1))
        values = self._blood.measure(film, drift, random)
        if content == "glitch" and not earlier:
            values += random.normal(0, 0.02, values.shape).astype(np.float32)
        return Spectra(values, AXIS)

    def training_spectra(self, patients: int = TRAINING_PATIENTS) -> Spectra:
        """Sound wells of other patients, with `patient`, `preparation` and `label`."""
        random = self._random(_TRAINING)
        films, rows = [], []
        for number in range(patients):
            label = CLASSES[number % 2]
            donor = patient(label, random)
            for preparation in np.repeat(PREPARATIONS, REPLICATES).tolist():
                films.append(self._blood.film(donor, preparation, "sample", random))
                rows.append((f"T{number + 1:03}", preparation, label))
        values = self._blood.measure(np.array(films), random.normal(0, 0.01, len(films)), random)
        columns = zip(("patient", "preparation", "label"), zip(*rows, strict=True), strict=True)
        return Spectra(values, AXIS, dict(columns))

    @cached_property
    def _blood(self) -> Blood:
        return Blood()

    @cached_property
    def _order(self) -> dict[Entry | None, int]:
        return {entry: at for at, entry in enumerate(self.truth.entries)}

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng((self.seed, *stream))

    def _controls(self) -> Iterator[Entry]:
        labels = CLASSES[:1] if self.wells == 24 else CLASSES
        for label, preparation, number in product(labels, PREPARATIONS, range(CONTROL_REPLICATES)):
            details = (f"{label} pool", preparation, str(number + 1), label, label)
            yield Entry("", "", "control", *details, others={"content": "sample"})

    def _samples(self) -> Iterator[Entry]:
        random = self._random(_LAYOUT)
        for number in count(1):
            label = CLASSES[random.integers(2)]
            for preparation, replicate in product(PREPARATIONS, range(REPLICATES)):
                chance, spoiling = random.random(), SPOILT[random.integers(len(SPOILT))]
                content = spoiling if chance < self.spoilt else "sample"
                details = (f"P{number:04}", preparation, str(replicate + 1), label)
                yield Entry("", "", "sample", *details, others={"content": content})

    def _donor(self, entry: Entry | None) -> Float64:
        if entry is None or entry.role == "blank":
            return patient(CLASSES[0], None)
        if entry.role == "sample":
            return patient(entry.label, self._random(_DONOR, int(entry.patient[1:])))
        wrong = self.truth.plates.index(entry.plate) + 1 in self.wrong_controls
        return patient(CLASSES[CLASSES.index(entry.label) - wrong], None)


class RecordedPlates:
    """Replays `spectra`, which have the columns `plate` and `well`. Other wells are bare."""

    def __init__(self, spectra: Spectra, truth: PlateMap) -> None:
        if truth.plates == [""]:
            raise SpectideError("The plate map names no plate. Name it, as its barcode would.")
        if not {"plate", "well"} <= set(spectra.meta.columns):
            raise SpectideError("Spectra to replay need the columns `plate` and `well`.")
        if spectra.unit != WAVENUMBER or spectra.kind not in ("absorbance", "transmittance"):
            raise SpectideError(f"The reader gives absorbance, and cannot replay {spectra.kind}.")
        values = spectra.values
        if spectra.kind == "transmittance":
            values = absorbance_from(values, spectra.percent)
        self.truth = truth
        self._axis = np.linspace(spectra.axis[0], spectra.axis[-1], len(spectra.axis))
        places = zip(spectra.meta["plate"], spectra.meta["well"], strict=True)
        entries = (truth.find(str(plate), str(well)) for plate, well in places)
        even = resampling(spectra.axis, self._axis, spectra.unit)(values)
        self._recorded = {entry: row for entry, row in zip(entries, even, strict=True) if entry}
        if not self._recorded:
            raise SpectideError("No spectrum is from a well in the plate map. Check its plates.")

    def spectrum(self, plate: str | None, well: str | None, earlier: int = 0) -> Spectra:
        entry = self.truth.find(plate, well) if plate and well else None
        bare = np.zeros(len(self._axis))
        return Spectra(self._recorded.get(entry, bare) if entry else bare, self._axis)
