"""Keeping part of the axis."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from ..graph.signal import Signal
from ..settings import Range
from .bands import points_in
from .base import Step


@dataclass(eq=False, repr=False, kw_only=True)
class Cut(Step):
    """Keeps the points within any of `ranges`."""

    name = "cut"
    ranges: Annotated[tuple[Range, ...], Meta(min_length=1)] = ((900.0, 1800.0),)

    def apply(self, signal: Signal) -> Signal:
        points = [points_in(signal, limits) for limits in self.ranges]
        return signal.take(np.unique(np.concatenate(points)))
