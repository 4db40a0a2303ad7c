"""The ReduceL2 operator down columns, for which onnxruntime has no quick path."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32


def prepare(_axes: Array) -> Callable[[Float32], Float32]:
    def lengths(values: Float32) -> Float32:
        columns = np.ascontiguousarray(values, np.float32).reshape(len(values), -1)
        return _lengths(columns).reshape(1, *values.shape[1:])

    return lengths


@njit(cache=True, nogil=True)
def _lengths(columns: Array) -> Array:
    squares = np.zeros(columns.shape[1], np.float32)
    for index in range(len(columns)):
        row = columns[index]
        for column in range(len(row)):
            squares[column] += row[column] * row[column]
    return np.asarray(np.sqrt(squares))
