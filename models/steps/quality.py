"""Quality tests, after Lasch (2012). They change no spectrum; they withhold its label."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import median_abs_deviation

from ...spectra.arrays import Array, Indices
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ..examples import Examples
from ..graph.builder import Output, Tensor
from ..graph.linear import Linear
from ..graph.signal import Signal
from ..runtime.program import Program
from ..settings import Positive, Range
from .bands import differences, part_of, points_in, polynomials, within
from .base import Step
from .offsets import above_lines
from .vapour import line_stride

QUIET, QUIET_AFTER_A_CUT = (1800.0, 1900.0), (1760.0, 1800.0)
FEWEST_POINTS = 5
DEVIATIONS = 4  # robust ones, from the median to a learnt limit
FACTOR = 3  # the least ratio of a learnt limit to the median
BARE = 0.1  # of the weakest class's median height
SMALLEST = 1e-4  # of the height: a smaller ripple is harmless, however clean the training data
FAINT_BAND = 0.02  # of the height
REASONS = {
    "thickness": "too thin or too thick",
    "pixels": "bad pixel: a spike or a jump",
    "vapour": "water vapour lines",
    "snr": "too noisy",
    "band": "the tested band is out of its limits",
}


@dataclass(eq=False, repr=False, kw_only=True)
class Quality(Step):
    """Runs the tests that are given a limit, or `true` to learn one; with none given, all are.

    The height is the top of `signal_range` above the mean of `quiet_range`. A height below `amide`
    is `empty`, and one outside `thickness` is `failed`. `snr` is the least height over the noise.
    `vapour`, `pixels` and `band_limits` are shares of the height.
    """

    name = "quality"
    amide: bool | Positive | None = None
    thickness: bool | Range | None = None
    snr: bool | Positive | None = None
    vapour: bool | Positive | None = None
    pixels: bool | Positive | None = None
    band: Range | None = None
    band_limits: Range | None = None
    signal_range: Range = (1620.0, 1690.0)
    quiet_range: Range | None = None
    vapour_range: Range = (1690.0, 1780.0)
    pixel_range: Range = (1000.0, 1800.0)

    def learn(self, data: Examples) -> None:
        tests = self._tests()
        self.limits_ = {
            test: _stated(test, limit) for test, limit in tests.items() if limit is not True
        }
        if learnt := [test for test in tests if test not in self.limits_]:
            signal = Signal.raw(data.axis, data.unit)
            outputs = {test: Output(self._figure(test, signal), np.float32) for test in learnt}
            figures = Program(signal.graph.finish(outputs), learnt)(data.values)
            self.limits_ |= {test: _learnt(test, figures[test], data.labels) for test in learnt}

    def apply(self, signal: Signal) -> Signal:
        flag = signal.graph.flag
        flag(self._height(signal).not_finite(), Status.FAILED, "a value is not finite")
        if "amide" in self.limits_:
            bare = self._height(signal) < self.limits_["amide"][0]
            flag(bare, Status.EMPTY, "below the amide I threshold")
        for test, reason in REASONS.items():
            if test in self.limits_:
                figure, (low, high) = self._figure(test, signal), self.limits_[test]
                passes = figure.op("GreaterOrEqual", low).op("And", figure.op("LessOrEqual", high))
                flag(passes.op("Not"), Status.FAILED, reason)
        return signal

    def _tests(self) -> dict[str, float | Range]:
        if self.band_limits and not self.band:
            raise SpectideError("`band_limits` needs `band`, such as [2000, 2150].")
        given = {
            "amide": self.amide,
            "thickness": self.thickness,
            "pixels": self.pixels,
            "vapour": self.vapour,
            "snr": self.snr,
        }
        if self.band:
            given["band"] = self.band_limits or True
        if not any(given.values()):
            return {test: True for test, limit in given.items() if limit is None}
        return {test: limit for test, limit in given.items() if limit}

    def _quiet(self, signal: Signal) -> Signal:
        reaches = within(signal.axis, QUIET).sum() >= FEWEST_POINTS
        return part_of(signal, self.quiet_range or (QUIET if reaches else QUIET_AFTER_A_CUT))

    def _height(self, signal: Signal) -> Tensor:
        quiet = self._quiet(signal)
        level = quiet.project(np.full(quiet.width, 1 / quiet.width)).values
        height = _top(part_of(signal, self.signal_range).values) - level
        return height + (height - height)  # an infinity becomes NaN, which is not `empty`

    def _figure(self, test: str, signal: Signal) -> Tensor:
        height = self._height(signal)
        if test == "snr":
            quiet = self._quiet(signal)
            _require_points(quiet.width >= FEWEST_POINTS, "quiet_range")
            line = polynomials(quiet.axis, 1)
            noise = quiet.map(Linear.removing(line, np.asarray(np.linalg.pinv(line)))).values
            return height / (noise.sum_of_squares() / (quiet.width - 2)).op("Sqrt")
        if test == "vapour":
            stride = line_stride(signal.axis)
            return _sharpest(signal, self.vapour_range, stride, "vapour_range") / height
        if test == "pixels":
            return _sharpest(signal, self.pixel_range, 1, "pixel_range") / height
        if test == "band":
            band = part_of(signal, self.band)
            _require_points(band.width >= 3, "band")
            above = band.map(above_lines(band.axis, np.array([0, band.width - 1])))
            return _top(above.values) / height
        return height


def _top(values: Tensor) -> Tensor:
    """NaN if any value is not finite. ReduceMax alone would pass over it."""
    total = values.reduce("Sum")
    return values.reduce("Max") + (total - total)


def _sharpest(signal: Signal, limits: Range, stride: int, setting: str) -> Tensor:
    """The height of the sharpest feature. Fourth differences all but ignore the sample's bands."""
    rows = differences(signal.axis, points_in(signal, limits), 4, stride)
    _require_points(rows.shape[0] > 0, setting)
    return _top(signal.map(rows, axis=np.arange(float(rows.shape[0]))).values.op("Abs"))


def _require_points(enough: bool, setting: str) -> None:
    if not enough:
        raise SpectideError(
            f"`{setting}` has too few points for its test. Widen it, or drop the test."
        )


def _stated(test: str, limit: float | Range) -> Range:
    if isinstance(limit, tuple):
        return min(limit), max(limit)
    return (limit, np.inf) if test in ("amide", "snr") else (0.0, limit)


def _learnt(test: str, figures: Array, labels: Indices) -> Range:
    """Wide enough for every class, and not widened by the bad spectra among them."""
    usable = np.isfinite(figures) & (figures >= 0)
    if not usable.any():
        raise SpectideError(
            f"no limit for `{test}` can be learnt, as the spectra have no band in `signal_range`, "
            "or no noise. Set the range, or give the limit."
        )
    classes = [figures[usable & (labels == label)] for label in np.unique(labels[usable])]
    if test == "amide":
        return BARE * float(min(map(np.median, classes))), np.inf
    fence = _band_fence if test == "band" else _fence
    lows, highs = zip(*(fence(members.astype(np.float64)) for members in classes), strict=True)
    low, high = min(lows), max(highs)
    if test == "snr":
        return min(low, 1 / SMALLEST), np.inf
    return (low, high) if test in ("thickness", "band") else (0.0, max(high, SMALLEST))


def _band_fence(figures: Array) -> Range:
    """Not on a log scale, as the band may be one that good spectra lack."""
    middle = float(np.median(figures))
    reach = max(DEVIATIONS * float(median_abs_deviation(figures, scale="normal")), FAINT_BAND)
    return min(middle - reach, middle / FACTOR), max(middle + reach, middle * FACTOR)


def _fence(figures: Array) -> Range:
    logs = np.log(figures.clip(1e-30))
    reach = np.clip(DEVIATIONS * median_abs_deviation(logs, scale="normal"), np.log(FACTOR), 10)
    return float(np.exp(np.median(logs) - reach)), float(np.exp(np.median(logs) + reach))
