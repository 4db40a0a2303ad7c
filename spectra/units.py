"""What the numbers in a file mean: the unit of the axis and the kind of the values."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Float32, Float64
from .errors import SpectideError
from .spectra import WAVENUMBER, Kind, Spectra

Name = TypeVar("Name")
MICROMETRE = "um"
POINT = "point"
UNITS = (WAVENUMBER, MICROMETRE, "nm", "ppm", "Hz", POINT)
HIGHEST_ABSORBANCE = 10  # vendors clip at 5 or 6, and a standard normal variate stays below it too

_TENTHS = np.array([[0], [1], [5], [9], [10]])
_UNIT_WORDS = {
    WAVENUMBER: r"cm\W{0,3}1|cm⁻¹|1/cm|wave ?numbers?|raman.?shift|wellenzahl|\bwn\b",
    MICROMETRE: r"\b[uµμ]m\b|microns?\b|micromet",
    "nm": r"\bnm\b|nanomet",
    "ppm": r"\bppm\b|chemical.?shift",
    "Hz": r"\bhz\b",
}
_KIND_WORDS: dict[Kind, str] = {
    "absorbance": r"absorbance|^abs\b|log ?\(? ?1/r",
    "transmittance": r"transmittance|% ?t\b|\bt ?[(\[]?%|^%? ?transmission\W*$",
    "reflectance": r"reflectance|% ?r\b|\br ?[(\[]?%",
    "intensity": r"intensity|\bcounts\b|raman|kubelka|single.?beam",
}


@dataclass(frozen=True)
class Given:
    """What the user says of files that do not say it themselves."""

    kind: Kind | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        for name, value, known in ("kind", self.kind, get_args(Kind)), ("unit", self.unit, UNITS):
            if value is not None and value not in known:
                raise SpectideError(f"{name} is {value!r}; choose from {', '.join(known)}.")


def unit_named(text: str) -> str | None:
    return _first_mentioned(text, _UNIT_WORDS)


def kind_named(text: str) -> Kind | None:
    return _first_mentioned(text, _KIND_WORDS)


def _first_mentioned(text: str, words: Mapping[Name, str]) -> Name | None:
    if not (text := text.replace("_", " ").strip()):
        return None
    return next((name for name in words if re.search(words[name], text, re.IGNORECASE)), None)


def interpret(
    values: ArrayLike | Callable[[], ArrayLike],
    axis: ArrayLike,
    given: Given,
    *,
    kind: Kind | None,
    unit: str | None,
    percent: bool | None = None,
    sample: Float32 | None = None,
    notes: Iterable[str] = (),
    meta: Any = None,
    count: int = 0,
    **details: Any,
) -> Spectra:
    """Spectra from a file's numbers, with `kind` and `unit` as far as the file states them.

    A cube passes a function that loads its `count` spectra, and a `sample` of them.
    """
    notes = list(notes)
    points = np.asarray(axis, np.float64)
    if points.size < 2 or not np.isfinite(points).all():
        raise SpectideError("It holds no spectrum with a usable axis. Export it again.")
    unit = unit or given.unit
    if unit is None:
        unit = _likely_unit(points)
        taken = f"taken as {unit}" if unit else "set it with --unit (unit= in Python)"
        notes.append(f"The file states no unit for its axis; {taken}.")
    if unit == MICROMETRE:
        if points.min() <= 0:
            raise SpectideError("Its axis in micrometres reaches zero. Export it in cm-1.")
        points, unit = 1e4 / points, WAVENUMBER
        notes.append("The axis was converted from micrometres.")
    kind = kind or given.kind
    if kind is None:
        seen = np.atleast_2d(np.asarray(values if sample is None else sample))
        kind, percent, reason = _likely_kind(seen, points, unit)
        notes.append(
            f"The file does not state its kind; taken as {kind}, {reason}. "
            "Set --kind (kind= in Python) if that is wrong."
        )
    details |= {"kind": kind, "unit": unit, "percent": percent, "notes": notes}
    falling = bool(points[0] > points[-1])
    points = points[::-1].copy() if falling else points

    def load() -> ArrayLike:
        """Reversing here keeps a band-major cube so, and is quicker than sorting."""
        stored = values() if callable(values) else values
        with np.errstate(all="ignore"):
            return np.asarray(stored)[..., ::-1].astype(np.float32) if falling else stored

    if callable(values):
        return Spectra.lazy(load, count, points, meta, **details)
    return Spectra(load(), points, meta, **details)


def _likely_unit(axis: Float64) -> str:
    lowest = axis.min()
    if 0 <= lowest <= 1 and (axis % 1 == 0).all() and np.median(np.diff(np.sort(axis))) == 1:
        return POINT
    if axis.max() > 250:
        return WAVENUMBER
    # Chemical shifts start near zero. From 0.7 on, the axis may as well be in micrometres.
    return "ppm" if lowest < 0.7 else ""


def _likely_kind(values: Float32, axis: Float64, unit: str) -> tuple[Kind, bool | None, str]:
    """Judged on each spectrum's own level and shape, so that part of a table gets the same."""
    if unit in ("ppm", "Hz", POINT) or axis.min() < 0:
        return "intensity", None, "as the axis is not an infrared one"
    rows = values[:: len(values) // 64 + 1]
    finite = np.isfinite(rows)
    telling = (finite & (rows != 0)).any(axis=1)
    if not telling.any():
        return "absorbance", None, "as nothing in it says otherwise"
    ordered = np.sort(np.where(finite, rows, np.inf)[telling])
    ranks = (finite.sum(axis=1)[telling] - 1) * _TENTHS // 10
    lowest, low, middle, high, highest = ordered[np.arange(len(ordered)), ranks].astype(np.float64)
    bands_point_down = (middle - lowest > highest - middle) & (low > 0)
    if (
        median(high.tolist()) > HIGHEST_ABSORBANCE
        or median(highest.tolist()) > 5 * HIGHEST_ABSORBANCE
    ):
        clear = (low > 90) & (highest < 110)
        if unit and np.mean((bands_point_down & (high > 40) & (high < 110)) | clear) > 0.5:
            return "transmittance", True, "in percent, as its bands point down from up to 100"
        return "intensity", None, "as its values are too high for absorbance"
    below_one = ((low > 0) & (middle > 0.5) & (high < 1.05)).sum() > 0.9 * len(low)
    if below_one and unit == WAVENUMBER and _clearest_where_nothing_absorbs(rows, axis):
        return "transmittance", False, "as its bands point down from up to 1"
    return "absorbance", None, "as its values allow"


def _clearest_where_nothing_absorbs(rows: Float32, axis: Float64) -> bool:
    """Whether the silent region lies above both the fingerprint and the stretching region."""
    regions = [(axis > a) & (axis < b) for a, b in ((1850, 2250), (900, 1750), (2800, 3500))]
    if not all(region.any() for region in regions):
        return False
    silent, fingerprint, stretching = (rows[:, region].mean(axis=1) for region in regions)
    return bool(np.mean((silent > fingerprint) & (silent > stretching)) > 0.9)
