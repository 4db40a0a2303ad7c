"""A simulated patient's slide: geometry, chemistry and optics put together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...spectra.arrays import Array, Float32, Float64, Indices
from ...spectra.spectra import Spectra
from .chemistry import FOREIGN, SUBSTANCES, TISSUES, pure_spectra
from .optics import Optics, spoil
from .section import CODE, CONTENTS, Section, Texture

TRUTHS = (*CONTENTS, "dead")
FINEST_SPACING = 1.92846679687  # cm-1, as a Cary 620 records at a resolution of 4
THICKNESS = 0.55  # the absorbance of pure protein at the amide I band
NEIGHBOURS_SHARE = 0.3  # of a pixel's light, which has passed through the four pixels beside it
PATIENT_SPREAD = 0.09  # at most, in the logarithm of each substance's amount in each tissue
PIXEL_SPREAD = 0.27  # the same from pixel to pixel, as a standard deviation
DEAD_SHARE = 1 / 1400


def slide_axis(points: int) -> Float64:
    """From 900 cm-1 to 1810, or further where the points are too many for that."""
    spacing = max(FINEST_SPACING, 910 / (points - 2))
    return spacing * (900 // spacing + np.arange(points, dtype=np.float64))


class Patient:
    """One patient's section on a picture of `rows` × `cols` pixels."""

    def __init__(self, random: np.random.Generator, rows: int, cols: int, optics: Optics) -> None:
        self._rows, self._cols, self._optics = rows, cols, optics
        self._section = Section(random, cols / rows)
        self._thickness = THICKNESS * random.uniform(0.85, 1.15)
        self._relief = Texture(random, 0.25)
        self._patches = [Texture(random, 0.05) for _ in SUBSTANCES]
        self._humidity = random.uniform(0.002, 0.008)
        self._pure = pure_spectra(list(SUBSTANCES.values()), optics.axis, random.uniform(-0.3, 0.3))
        make_up = np.array([*TISSUES.values(), np.zeros(len(SUBSTANCES)), FOREIGN])
        self._make_up = make_up * np.exp(PATIENT_SPREAD * random.uniform(-1, 1, make_up.shape))

    def contents(self, row: Indices, col: Indices) -> Array:
        """An index into `CONTENTS` for each pixel."""
        return self._section.contents(*self._position(row, col))

    def spectra(self, row: Indices, col: Indices, random: np.random.Generator) -> Float32:
        """(points, pixels) of absorbance."""
        x, y = self._position(row, col)
        own = self.contents(row, col)
        steps = [(-1, 0), (1, 0), (0, -1), (0, 1)]
        beside = np.array([self.contents(row + down, col + across) for down, across in steps])
        at_edge = (beside == CODE["substrate"]).mean(axis=0)
        # Substrate and fleck stay pure, so that the truth about them is beyond doubt.
        beside = np.where((own >= len(TISSUES)) | (beside == CODE["foreign"]), own, beside)
        amounts = (1 - NEIGHBOURS_SHARE) * self._make_up[own]
        amounts += NEIGHBOURS_SHARE * self._make_up[beside].mean(axis=0)
        patches = np.array([patch(x, y) for patch in self._patches])
        variation = 0.8 * patches + 0.6 * random.standard_normal(patches.shape)
        thickness = self._thickness * np.exp(0.12 * self._relief(x, y))
        covered = own != CODE["substrate"]
        return self._optics.measure(
            self._pure,
            (amounts.T * thickness * np.exp(PIXEL_SPREAD * variation)).astype(np.float32),
            random,
            scatter=covered * (0.05 + 0.1 * at_edge) * random.uniform(0.4, 1.6, len(own)),
            vapour=self._humidity * (1 + 0.5 * y),  # the purge drifts as the scan goes down
        )

    def _position(self, row: Indices, col: Indices) -> tuple[Float32, Float32]:
        x, y = (2 * col + 1) / self._cols - 1, (2 * row + 1) / self._rows - 1
        return x.astype(np.float32), y.astype(np.float32)


@dataclass(frozen=True)
class Slide:
    """A mosaic of one patient's section. Each tile depends on the seed and its place alone."""

    seed: int = 0
    tiles_x: int = 8
    tiles_y: int = 6
    side: int = 64
    points: int = 238

    @cached_property
    def axis(self) -> Float64:
        return slide_axis(self.points)

    def tile(self, x: int, y: int) -> Float32:
        """(points, side, side) of absorbance, with row 0 at the top."""
        random = self._random(1, x, y)
        values = self._patient.spectra(*self.pixels(x, y), random)
        spoil(values, self._dead, random)
        return values.reshape(self.points, self.side, self.side)

    def truth(self, x: int, y: int) -> Array:
        """(side, side) of names from `TRUTHS`."""
        codes = self._patient.contents(*self.pixels(x, y))
        codes[self._dead] = TRUTHS.index("dead")
        return np.array(TRUTHS)[codes].reshape(self.side, self.side)

    def pixels(self, x: int, y: int) -> tuple[Indices, Indices]:
        """The picture's row and column for each pixel of a tile."""
        row, col = np.divmod(np.arange(self.side**2), self.side)
        return row + y * self.side, col + x * self.side

    def training_spectra(self, patients: int = 12, each: int = 400) -> Spectra:
        """`each` spectra of tissue from each of some other patients, with `label` and `patient`."""
        values, labels, names = [], [], []
        for number in range(patients):
            random = self._random(2, number)
            # Sections of at least this size show every tissue, however small the slide.
            rows, cols = max(self.tiles_y * self.side, 96), max(self.tiles_x * self.side, 96)
            patient = Patient(random, rows, cols, self._optics)
            row, col = random.integers(rows, size=6 * each), random.integers(cols, size=6 * each)
            codes = patient.contents(row, col)
            # Like a pathologist's annotations, they favour the rare tissues.
            weight = (codes < len(TISSUES)) / np.bincount(codes)[codes] ** 0.5
            picked = random.choice(len(codes), each, replace=False, p=weight / weight.sum())
            values.append(patient.spectra(row[picked], col[picked], random).T)
            labels += [CONTENTS[code] for code in codes[picked]]
            names += [f"P{number + 1:02d}"] * each
        return Spectra(
            np.ascontiguousarray(np.vstack(values)), self.axis, {"label": labels, "patient": names}
        )

    @cached_property
    def _optics(self) -> Optics:
        return Optics(self.axis)

    @cached_property
    def _patient(self) -> Patient:
        rows, cols = self.tiles_y * self.side, self.tiles_x * self.side
        return Patient(self._random(0), rows, cols, self._optics)

    @cached_property
    def _dead(self) -> Indices:
        """The same detector elements are dead in every tile."""
        count = round(DEAD_SHARE * self.side**2)
        return self._random(3).choice(self.side**2, count, replace=False)

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=purpose))
