"""Spectra on their way through a recipe. This is where linear steps fold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...spectra.arrays import Array, Float64, Indices
from ..runtime.protos import DOMAIN
from .builder import Graph, Tensor
from .linear import Linear
from .products import multiply, shortened


@dataclass(frozen=True, eq=False)
class Signal:
    """Stands for `linear(source) / divisor + offset`, where the divisor is one value per spectrum.

    A linear step or a normalisation only changes these terms. Nothing is added to the graph until
    something asks for `values`, so a whole chain costs one product, as wide as its end.
    """

    source: Tensor
    axis: Float64
    unit: str
    linear: Linear | None = None
    divisor: Tensor | None = None
    offset: Float64 | None = None

    @classmethod
    def raw(cls, axis: Float64, unit: str) -> Signal:
        """The input of a new graph."""
        return cls(Graph(len(axis)).raw, axis, unit, Linear.diagonal(np.ones(len(axis))))

    @property
    def graph(self) -> Graph:
        return self.source.graph

    @property
    def width(self) -> int:
        return len(self.axis)

    @cached_property
    def values(self) -> Tensor:
        values = self.source if self.linear is None else multiply(self.linear, self.source)
        if self.divisor is not None:
            values = values / self.divisor
        if self.offset is not None:
            values = values + self.offset[:, None]
        return values.with_rows(self.width)

    def map(
        self,
        matrix: Linear | Array | csr_array,
        offset: Array | None = None,
        axis: Float64 | None = None,
    ) -> Signal:
        """`matrix @ spectrum + offset`, on this axis or the one given."""
        step = matrix if isinstance(matrix, Linear) else Linear.of(matrix)
        if self.offset is not None:
            offset = step(self.offset) + (0 if offset is None else offset)
        linear = step if self.linear is None else step.after(self.linear)
        return replace(self, linear=linear, offset=offset, axis=self.axis if axis is None else axis)

    def project(self, matrix: Array, offset: Array | None = None) -> Signal:
        """Like `map`, for outputs that are numbered features and no longer a spectrum."""
        rows = np.atleast_2d(matrix)
        return replace(self.map(rows, offset, np.arange(1.0, len(rows) + 1)), unit="")

    def take(self, points: Indices) -> Signal:
        rows = np.arange(len(points))
        picker = csr_array((np.ones(len(points)), (rows, points)), (len(points), self.width))
        return self.map(picker, axis=self.axis[points])

    def divided_by(self, scale: Tensor) -> Signal:
        signal = self if self.offset is None else self.computed()
        return replace(signal, divisor=scale if signal.divisor is None else signal.divisor * scale)

    def divided_by_own(self, value: Signal) -> Signal:
        """By one linear function of this signal, in whose ratio any earlier divisor cancels."""
        if self.offset is not None or value.offset is not None:
            return self.divided_by(value.values)
        return replace(self, divisor=replace(value, divisor=None).values)

    def reusing_products(self) -> Signal:
        """Equal but for rounding. Class scores after PCA can start from the novelty check's."""
        if self.linear is None:
            return self
        linear, source = shortened(self.linear, self.source)
        return replace(self, linear=linear, source=source)

    def computed(self) -> Signal:
        """Ends the fold: later products start from these values."""
        return self.with_values(self.values)

    def with_values(self, values: Tensor, axis: Float64 | None = None) -> Signal:
        """The result of a step that is not linear."""
        return Signal(values, self.axis if axis is None else axis, self.unit)

    def through_kernel(self, op_type: str, *constants: Array, **attributes: Any) -> Signal:
        """An iterative step, as a node that only our runtime knows."""
        return self.with_values(self.values.op(op_type, *constants, domain=DOMAIN, **attributes))
