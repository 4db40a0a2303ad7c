"""Writes a linear map into the graph, with as few multiplications as its shape allows."""

import numpy as np
from scipy.sparse import csr_array

from ...spectra.arrays import Float64
from .builder import Tensor
from .linear import Linear

NARROW = 32  # up to this many outputs, one dense product beats anything cleverer
PANEL_HEIGHTS = range(32, 15, -1)
ROUNDING = 1e-10


def multiply(linear: Linear, values: Tensor) -> Tensor:
    if linear.outputs <= NARROW or not linear.sparse.nnz:
        return _dense(linear.dense(), values)
    product = _banded(linear.sparse, values)
    # A derivative leaves nothing of a polynomial baseline, so those terms can go.
    sizes = np.abs(linear.left).max(axis=0) * np.abs(linear.right).max(axis=1)
    kept = sizes > ROUNDING * np.abs(linear.sparse.data).max()
    if kept.any():
        product += linear.left[:, kept] @ _dense(linear.right[kept], values)
    return product


def _dense(matrix: Float64, values: Tensor) -> Tensor:
    """Points that do not count are left out, so that a NaN among them does no harm."""
    used = np.flatnonzero(matrix.any(axis=0)) if matrix.any() else np.array([0])
    if len(used) == matrix.shape[1] and values is not values.graph.raw:
        return matrix @ values
    return matrix[:, used] @ values.op("Gather", used, axis=0)


def _banded(matrix: csr_array, values: Tensor) -> Tensor:
    """A batch of small dense products, each of a panel of rows with the points that it uses."""
    outputs = matrix.shape[0]
    height = min(PANEL_HEIGHTS, key=lambda height: -outputs % height)
    panels = [matrix[top : top + height] for top in range(0, outputs, height)]
    used = [np.unique(panel.indices if panel.nnz else matrix.indices[:1]) for panel in panels]
    span = max(map(len, used))
    points = np.empty((len(panels), span), np.int64)
    weights = np.zeros((len(panels), height, span))
    for index, (panel, columns) in enumerate(zip(panels, used, strict=True)):
        points[index] = np.pad(columns, (0, span - len(columns)), mode="edge")
        weights[index, : panel.shape[0], : len(columns)] = panel[:, columns].toarray()
    product = weights @ values.op("Gather", points, axis=0)
    rows = product.op("Flatten", axis=2)
    if outputs % height:
        return rows.op("Slice", np.array([0]), np.array([outputs]), np.array([0]))
    return rows
