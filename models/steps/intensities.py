"""Transforms that keep strong bands from drowning weak ones."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from ..examples import Examples
from ..graph.linear import Linear
from ..graph.signal import Signal
from ..settings import Positive
from .base import Step

TINY = 1e-30  # keeps zero from being divided by itself
CONSTANT = 1e-5  # of a point's size: a smaller deviation is float32 rounding


@dataclass(eq=False, repr=False, kw_only=True)
class Power(Step):
    """Raises each magnitude to `exponent`, and keeps its sign."""

    name = "power"
    exponent: Annotated[float, Meta(gt=0, le=4)] = 0.5

    def apply(self, signal: Signal) -> Signal:
        size = signal.values.op("Abs") + TINY
        if self.exponent == 0.5:
            return signal.with_values(signal.values / size.op("Sqrt"))
        # Pow and Sign do not vectorise.
        return signal.with_values(signal.values * (size.op("Log") * (self.exponent - 1)).op("Exp"))


@dataclass(eq=False, repr=False, kw_only=True)
class Log(Step):
    """sign(x) ln(1 + |x| / `knee`), which unlike a bare logarithm takes noise around zero.

    The knee defaults to the training data's median magnitude.
    """

    name = "log"
    knee: Positive | None = None

    def learn(self, data: Examples) -> None:
        sizes = np.empty(0) if self.knee else np.abs(data.values[data.values != 0])
        self.knee_ = float(np.median(sizes)) if sizes.size else self.knee or 1.0

    def apply(self, signal: Signal) -> Signal:
        size = signal.values.op("Abs") + TINY
        return signal.with_values(signal.values / size * (size / self.knee_ + 1).op("Log"))


@dataclass(eq=False, repr=False, kw_only=True)
class Rank(Step):
    """Replaces each value by its rank in its spectrum, from 1. Ties go in the order of the axis."""

    name = "rank"

    def apply(self, signal: Signal) -> Signal:
        rows = signal.values.op("Transpose", perm=[1, 0])
        sortable = rows.op("IsNaN").op("Where", 0.0, rows)  # a sort is undefined on NaN
        ranks = sortable.op("Shape")
        ranks = signal.graph.op("Expand", np.arange(1.0, signal.width + 1), ranks)
        ascending = sortable.op("TopK", np.array([signal.width]), axis=1, largest=0)
        placed = ranks.op("ScatterElements", signal.graph.second_output(ascending), ranks, axis=1)
        spoilt = (signal.values - signal.values).reduce("Sum")
        result = placed.op("Transpose", perm=[1, 0])
        signal.graph.offer_kernel(result, "rank", signal.values)
        return signal.with_values(result + spoilt)


@dataclass(eq=False, repr=False, kw_only=True)
class Scale(Step):
    """Centres each point, and divides by its deviation (`auto`) or the root of that (`pareto`).

    `vast` is `auto` times mean over deviation (Keun et al. 2003). A constant point is only centred.
    """

    name = "scale"
    reduces = True
    by: Literal["auto", "pareto", "vast"] = "auto"

    def learn(self, data: Examples) -> None:
        self.mean_ = data.values.mean(axis=0, dtype=np.float64)
        spread = data.values.std(axis=0, dtype=np.float64, ddof=min(len(data) - 1, 1))
        varies = spread > CONSTANT * np.maximum(np.abs(self.mean_), np.median(spread))
        spread = np.where(varies, spread, 1)
        factors = {"auto": 1 / spread, "pareto": spread**-0.5, "vast": self.mean_ / spread**2}
        self.factors_ = np.where(varies, factors[self.by], 1)

    def apply(self, signal: Signal) -> Signal:
        return signal.map(Linear.diagonal(self.factors_), -self.factors_ * self.mean_)
