"""Linear maps that stay small when they are chained."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from ...spectra.arrays import Array, Float64


@dataclass(frozen=True, eq=False)
class Linear:
    """The matrix `sparse + left @ right`, with a row per output.

    Filters are sparse and projections have low rank, and so has any chain of them. A dense matrix
    would cost points² to store and to run.
    """

    sparse: csr_array
    left: Float64
    right: Float64

    @classmethod
    def of(cls, matrix: Array | csr_array) -> Linear:
        outputs, inputs = matrix.shape
        if isinstance(matrix, np.ndarray):
            return cls(csr_array((outputs, inputs)), np.eye(outputs), matrix.astype(np.float64))
        return cls(matrix, np.empty((outputs, 0)), np.empty((0, inputs)))

    @classmethod
    def diagonal(cls, factors: Float64) -> Linear:
        return cls.of(diags_array(factors, format="csr"))

    @classmethod
    def removing(cls, shapes: Float64, amounts: Float64) -> Linear:
        """Subtracts each column of `shapes`, times the matching row of `amounts` @ spectrum."""
        return cls(eye_array(len(shapes), format="csr"), -shapes, amounts)

    @property
    def outputs(self) -> int:
        return len(self.left)

    @property
    def rank(self) -> int:
        return len(self.right)

    def __call__(self, columns: Float64) -> Float64:
        return np.asarray(self.sparse @ columns + self.left @ (self.right @ columns))

    def after(self, first: Linear) -> Linear:
        chained = Linear(
            csr_array(self.sparse @ first.sparse),
            np.hstack([self(first.left), self.left]),
            np.vstack([first.right, self.right @ first.sparse]),
        )
        return Linear.of(chained.dense()) if chained.rank >= chained.outputs else chained

    def dense(self) -> Float64:
        return np.asarray(self.sparse.toarray() + self.left @ self.right)
