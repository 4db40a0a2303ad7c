"""Removing cosmic-ray spikes."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.ndimage import maximum_filter1d

from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.builder import Output, Tensor
from ..graph.signal import Signal
from ..runtime.program import Program
from ..settings import Positive
from .bands import stretch_ends
from .base import Step

SHOULDER = 2  # a band two points wide at half height stands less than this above its shoulders
MEAN_BEND = np.sqrt(12 / np.pi)  # the mean magnitude of unit noise's second difference
FEWEST_SPECTRA = 8  # to tell a band, which recurs, from a spike
LEEWAY = 5  # times the usual height of a band that is as narrow as a spike


@dataclass(eq=False, repr=False, kw_only=True)
class Despike(Step):
    """Replaces a spike by the median of its `window`, which must be over twice as wide.

    A spike stands `threshold` times the spectrum's noise above that median, and more where the
    window falls away below the median, as it does around the top of a real band. A band as narrow
    as a spike, such as phenylalanine's, is spared if a quarter of a class's spectra have it.
    """

    name = "despike"
    window: Annotated[int, Meta(ge=5, le=15)] = 5
    threshold: Positive = 6.0

    def learn(self, data: Examples) -> None:
        signal = Signal.raw(data.axis, data.unit)
        _, rise, noise = self._measure(signal)
        graph = signal.graph.finish({"heights": Output(rise / noise, np.float32, signal.width)})
        heights = Program(graph, ["heights"])(data.values)["heights"]
        heights = np.nan_to_num(heights, posinf=0, neginf=0)
        usual = np.zeros(signal.width)
        for members in (heights, *(heights[data.labels == n] for n in range(data.classes))):
            if len(members) >= FEWEST_SPECTRA:
                usual = np.maximum(usual, np.quantile(members, 0.75, axis=0, method="lower"))
        bands = maximum_filter1d(usual * (usual > self.threshold / 3), 3)  # they drift by a point
        self.thresholds_ = self.threshold + LEEWAY * bands

    def apply(self, signal: Signal) -> Signal:
        median, rise, noise = self._measure(signal)
        kept = rise.op("Less", noise * self.thresholds_[:, None]).cast(np.float32)
        return signal.with_values(median + (signal.values - median) * kept)

    def _measure(self, signal: Signal) -> tuple[Tensor, Tensor, Tensor]:
        """The running median, the rise above it that shoulders do not explain, and the noise."""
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
        return median, values - median - (median - ordered[0]) * SHOULDER, usual / MEAN_BEND


def _sorted(window: list[Tensor]) -> list[Tensor]:
    """A sorting network. The graph keeps only the comparisons that are used."""
    ordered = list(window)
    for end in range(len(ordered)):
        for upper in range(len(ordered) - 1, end, -1):
            a, b = ordered[upper - 1 : upper + 1]
            ordered[upper - 1 : upper + 1] = a.op("Min", b), a.op("Max", b)
    return ordered
