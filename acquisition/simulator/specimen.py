"""The tissue phantom as a point-mapping microscope sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...spectra.arrays import Array, Float32, Float64
from .optics import Optics
from .phantom import Patient, Slide, slide_axis
from .section import CONTENTS

SECTION_UM = 2800  # across, as the imaging microscope's usual slide
POINTS = 238
NOISE = 0.0005  # a quarter of an imaging detector's, as a point averages many scans


@dataclass(frozen=True)
class Specimen:
    """A field of `rows` × `cols` points, `step` µm apart, on one patient's section.

    It lies over the wall to the left of the lumen, or as near there as fits. A point's spectrum,
    noise included, depends on the seed and its place alone.
    """

    seed: int = 0
    rows: int = 24
    cols: int = 32
    step: float = 10

    @cached_property
    def axis(self) -> Float64:
        return slide_axis(POINTS)

    def row(self, row: int) -> Float32:
        """(cols, points) of absorbance."""
        top, left = self._corner
        random = np.random.default_rng([self.seed, 1, row])
        cols = left + np.arange(self.cols)
        return self._patient.spectra(np.full(self.cols, top + row), cols, random).T

    def bare(self) -> Float32:
        """The spectrum of the slide beside the field."""
        corner = np.zeros(1, np.intp)
        return self._patient.spectra(corner, corner, np.random.default_rng(self.seed))[:, 0]

    def truth(self) -> Array:
        """(rows, cols) of names from `CONTENTS`."""
        row, col = np.indices((self.rows, self.cols)).reshape(2, -1) + np.c_[list(self._corner)]
        return np.array(CONTENTS)[self._patient.contents(row, col)].reshape(self.rows, self.cols)

    @cached_property
    def slide(self) -> Slide:
        """An imaging microscope's view at this step, whose other patients train the model."""
        return Slide(self.seed, 1, 1, self._side, POINTS)

    @property
    def _side(self) -> int:
        return max(round(SECTION_UM / self.step), 1)

    @property
    def _corner(self) -> tuple[int, int]:
        return (self._side - self.rows) // 2, max(self._side // 6 - self.cols // 2, 0)

    @cached_property
    def _patient(self) -> Patient:
        random = np.random.default_rng([self.seed, 0])
        return Patient(random, self._side, self._side, Optics(self.axis, NOISE))
