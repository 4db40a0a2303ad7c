"""float32 values as whole numbers in the same order, which are quicker to compare and sort."""

from typing import Any

import numpy as np
from numba import njit

from ...spectra.arrays import Array


@njit(cache=True, inline="always")
def as_whole(value: Any) -> Any:
    """-0 comes just below 0."""
    bits = np.float32(value).view(np.int32)
    return np.uint32(bits ^ ((bits >> 31) | 1 << 31))


@njit(cache=True, nogil=True)
def make_whole(values: Array, target: Array) -> None:
    """Adding 0 turns -0 into 0."""
    for at in range(len(values)):
        target[at] = as_whole(values[at] + np.float32(0))
