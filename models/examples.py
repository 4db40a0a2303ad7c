"""Labelled spectra as steps and classifiers learn from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from ..spectra.arrays import Array, Float32, Float64, Indices


@dataclass(frozen=True, eq=False)
class Examples:
    """`labels` and `groups` are numbers from 0. With no groups, the rows are independent."""

    compute: Callable[[], Float32]  # not called for a step that learns from the axis alone
    axis: Float64
    unit: str
    labels: Indices
    groups: Indices | None = None
    seed: int = 0
    positions: Indices | None = None  # (spectra, 2): row and column, where they are pixels

    @cached_property
    def values(self) -> Float32:
        return self.compute()

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Array) -> Examples:
        return replace(
            self,
            compute=lambda: self.values[rows],
            labels=self.labels[rows],
            groups=None if self.groups is None else self.groups[rows],
            positions=None if self.positions is None else self.positions[rows],
        )
