"""What the selectors have in common."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...spectra.arrays import Float64, Indices
from ...spectra.errors import SpectideError
from ..classifiers.base import standardising
from ..examples import Examples
from ..graph.signal import Signal
from ..steps.base import Step

SAMPLES_PER_FEATURE = 5


@dataclass(eq=False, repr=False, kw_only=True)
class Selector(Step):
    """`chosen_` lists the (low, high) positions in use, and `warnings_` holds sentences."""

    reduces = True

    def learn(self, data: Examples) -> None:
        if data.classes < 2:
            raise SpectideError("it chooses by class, and needs labels of at least two classes.")
        count, spans = self._choose(data)
        self.chosen_ = sorted({(float(data.axis[a]), float(data.axis[b])) for a, b in spans})
        samples = len(data) if data.groups is None else len(np.unique(data.groups))
        self.warnings_ = []
        if samples < SAMPLES_PER_FEATURE * count:
            self.warnings_.append(
                f"The step {self.name} keeps {count} features for {samples} independent samples. "
                "With under five samples per feature, some may have been chosen by chance."
            )

    def _choose(self, data: Examples) -> tuple[int, Iterable[tuple[int, int]]]:
        """The number of features, and the first and last point of each span that they use."""
        raise NotImplementedError


@dataclass(eq=False, repr=False, kw_only=True)
class PointSelector(Selector):
    """Keeps single points, in the order of the axis."""

    def apply(self, signal: Signal) -> Signal:
        return signal.take(self.points_)

    def _choose(self, data: Examples) -> tuple[int, Iterable[tuple[int, int]]]:
        mean, spread = standardising(data.values)
        varying = np.flatnonzero(np.isfinite(spread))
        if not len(varying):
            raise SpectideError("the spectra are all the same at this step.")
        rows = ((data.values - mean) / spread).T[varying]
        self.ranked_ = varying[self._pick(np.ascontiguousarray(rows), data)]
        self.points_: Indices = np.sort(self.ranked_)
        return len(self.points_), zip(self.points_, self.points_, strict=True)

    def _pick(self, rows: Float64, data: Examples) -> Indices:
        """Of standardised (points, spectra), the rows to keep."""
        raise NotImplementedError
