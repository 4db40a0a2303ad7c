"""Noticing that a run's spectra have moved away from those that it began with."""

from collections.abc import Iterator
from math import sqrt
from statistics import median

import numpy as np

from ..spectra.arrays import Float32, Float64
from ..spectra.spectra import WAVENUMBER, Kind
from ..spectra.status import Status
from .journal.records import Result

WINDOW = 8  # blocks, and for shares at least...
FEWEST = 48  # spectra
NOVEL_RISE = 0.15
STANDARD_ERRORS = 3
VAPOUR_RANGE = (1700.0, 1900.0)  # cm-1: strong lines, beside the amide I band
VAPOUR_FACTOR = 2
VAPOUR_FLOOR = 5e-4  # absorbance; the shape of an ester band gives less
LINE_SPACING = 2.0  # cm-1: differences over less than this see mostly noise
SAMPLED = 256  # spectra of a block


def vapour_level(values: Float32, axis: Float64, kind: Kind, unit: str) -> float | None:
    """The ripple of a block's mean spectrum where water vapour has its lines.

    It is the root mean square of the fourth difference over 16, which passes a ripple from one
    point to the next at its own amplitude, and next to nothing of a sample's broad bands.
    """
    first, stop = np.searchsorted(axis, VAPOUR_RANGE)
    if (kind, unit) != ("absorbance", WAVENUMBER) or stop - first < 8:
        return None
    stride = max(1, round(LINE_SPACING * (stop - first - 1) / (axis[stop - 1] - axis[first])))
    sample = values[:: len(values) // SAMPLED + 1, first:stop:stride]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not len(sample) or sample.shape[1] < 8:
        return None
    ripple = np.diff(sample.mean(axis=0, dtype=np.float64), 4) / 16
    return float(np.sqrt(np.mean(ripple**2)))


class Drift:
    """Compares each window of blocks with the first. It warns again only after a recovery."""

    def __init__(self) -> None:
        self._novel, self._vapour = _NovelShare(), _Vapour()

    def change_model(self) -> None:
        self._novel = _NovelShare()

    def warnings(self, result: Result) -> Iterator[str]:
        yield from self._novel.add(result.status_counts)
        if result.vapour is not None:
            yield from self._vapour.add(result.vapour)


class _NovelShare:
    def __init__(self) -> None:
        self._blocks = self._judged = self._novel = 0
        self._first: tuple[int, int] | None = None
        self._warned = False

    def add(self, counts: tuple[int, ...]) -> Iterator[str]:
        judged = counts[Status.OK] + counts[Status.UNCERTAIN] + counts[Status.NOVEL]
        self._blocks += judged > 0
        self._judged += judged
        self._novel += counts[Status.NOVEL]
        if self._blocks < WINDOW or self._judged < FEWEST:
            return
        novel, judged = self._novel, self._judged
        self._blocks = self._judged = self._novel = 0
        first_novel, first_judged = self._first = self._first or (novel, judged)
        then, now = first_novel / first_judged, novel / judged
        pooled = (first_novel + novel) / (first_judged + judged)
        error = sqrt(pooled * (1 - pooled) * (1 / first_judged + 1 / judged))
        if now - then > max(NOVEL_RISE, STANDARD_ERRORS * error) and not self._warned:
            self._warned = True
            yield (
                f"The share of novel spectra has risen from {then:.0%} to {now:.0%}. Unless the "
                "sample itself differs here, check the focus, the purge and the background."
            )
        self._warned &= now - then > NOVEL_RISE / 2


class _Vapour:
    def __init__(self) -> None:
        self._levels: list[float] = []
        self._first: float | None = None
        self._warned = False

    def add(self, level: float) -> Iterator[str]:
        self._levels.append(level)
        if len(self._levels) < WINDOW:
            return
        now, self._levels = median(self._levels), []
        then = self._first = now if self._first is None else self._first
        limit = max(VAPOUR_FACTOR * then, then + VAPOUR_FLOOR)
        if now > limit and not self._warned:
            self._warned = True
            yield (
                f"Water vapour lines have grown from {1000 * then:.2f} to {1000 * now:.2f} mAU. "
                "Check the purge, and measure a new background."
            )
        self._warned &= now > (then + limit) / 2
