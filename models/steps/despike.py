"""Removing cosmic-ray spikes."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from ...spectra.errors import SpectideError
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..settings import Positive
from .bands import stretch_ends
from .base import Step

SHOULDER = 2  # a band two points wide at half height stands less than this above its shoulders
MEAN_BEND = np.sqrt(12 / np.pi)  # the mean magnitude of unit noise's second difference


@dataclass(eq=False, repr=False, kw_only=True)
class Despike(Step):
    """Replaces a spike by the median of its `window`, which must be over twice as wide.

    A spike stands `threshold` times the spectrum's noise above that median, and more where the
    window falls away below the median, as it does around the top of a real band.
    """

    name = "despike"
    window: Annotated[int, Meta(ge=5, le=15)] = 5
    threshold: Positive = 6.0

    def apply(self, signal: Signal) -> Signal:
        if self.window % 2 == 0 or self.window > signal.width:
            raise SpectideError(
                f"window = {self.window} must be odd, and within the {signal.width} points."
            )
        values, half = signal.values, self.window // 2
        first, last = stretch_ends(signal.axis)
        window = []
        for step in range(-half, half + 1):
            points = first + np.abs(np.arange(signal.width) + step - first)
            mirrored = (last - np.abs(last - points)).clip(first)
            window.append(values.op("Gather", mirrored, axis=0) if step else values)

        bends = (window[half - 1] + window[half + 1] - values * 2).op("Abs")
        usual = bends.reduce("Sum") / signal.width
        for _ in range(2):  # so that a huge spike does not hide a small one
            usual = bends.op("Min", usual * 3).reduce("Sum") / signal.width
        ordered = _sorted(window)
        median = ordered[half]
        excess = values - median
        limit = (median - ordered[0]) * SHOULDER + usual * (self.threshold / MEAN_BEND)
        return signal.with_values(median + excess * excess.op("Less", limit).cast(np.float32))


def _sorted(window: list[Tensor]) -> list[Tensor]:
    """A sorting network. The graph keeps only the comparisons that are used."""
    ordered = list(window)
    for end in range(len(ordered)):
        for upper in range(len(ordered) - 1, end, -1):
            a, b = ordered[upper - 1 : upper + 1]
            ordered[upper - 1 : upper + 1] = a.op("Min", b), a.op("Max", b)
    return ordered
