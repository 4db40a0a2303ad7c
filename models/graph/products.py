"""Writes a linear map into the graph, with as few multiplications as its shape allows."""

import numpy as np
from scipy.sparse import csr_array

from ...spectra.arrays import Float64
from .builder import Tensor
from .linear import Linear

NARROW = 32  # up to this many outputs, one dense product beats anything cleverer
PANEL_HEIGHTS = range(32, 15, -1)
ROUNDING = 1e-10
CANCELLING = 5  # how much larger than their sum the terms of a mixture may be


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


def shortened(linear: Linear, values: Tensor) -> tuple[Linear, Tensor]:
    """The same map from a product that the graph has already, if there is one that will do."""
    matrix = linear.dense()
    for rows, product in values.graph.products.get(values.name, []):
        if (mixture := _mixture(rows, matrix)) is not None:
            return Linear.of(mixture), product
    return linear, values


def _mixture(rows: Float64, matrix: Float64) -> Float64 | None:
    """What turns a few `rows` into `matrix`, if that is far less work and rounds no worse."""
    if len(rows) > min(NARROW, rows.shape[1] // 8):
        return None
    mixture: Float64 = matrix @ np.linalg.pinv(rows)
    sizes = np.linalg.norm(matrix, axis=1)
    fits = np.linalg.norm(mixture @ rows - matrix, axis=1) <= ROUNDING * sizes
    is_tame = np.abs(mixture) @ np.linalg.norm(rows, axis=1) <= CANCELLING * sizes
    same_points = np.array_equal(rows.any(axis=0), matrix.any(axis=0))
    return mixture if same_points and (fits & is_tame).all() else None


def _dense(matrix: Float64, values: Tensor) -> Tensor:
    """Points that do not count are left out, so that a NaN among them does no harm."""
    used = np.flatnonzero(matrix.any(axis=0)) if matrix.any() else np.array([0])
    if len(used) == matrix.shape[1] and values is not values.graph.raw:
        product = matrix @ values
    else:
        product = matrix[:, used] @ values.op("Gather", used, axis=0)
    values.graph.products.setdefault(values.name, []).append((matrix, product))
    return product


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
