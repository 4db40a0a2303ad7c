"""The products that read the raw spectra, run on the data as they lie in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...spectra.arrays import Array, Float32, Indices
from ...spectra.axes import Resampling
from .onnx_messages import NodeProto, TensorProto, to_array
from .protos import INPUT

MOST_RUNS = 4  # with more gaps than this among the points, copying them together is quicker
MOST_ROWS, MOST_WEIGHTS = 1 << 20, 1 << 27  # of all products together, once they are stacked


@dataclass(frozen=True)
class Product:
    """The tensor `name` is `weights @ raw[points]`: one panel, or a batch of them."""

    name: str
    points: Indices
    weights: Float32


def split_front(
    nodes: Sequence[NodeProto], constants: Mapping[str, TensorProto]
) -> tuple[list[Product], list[NodeProto]]:
    """Every path from the input starts Transpose, Gather, MatMul. Returns those, and the rest."""
    raw: set[str] = set()
    gathered: dict[str, Indices] = {}
    products, rest = [], []
    for node in nodes:
        if node.op_type == "Transpose" and node.input[0] == INPUT:
            raw.add(node.output[0])
        elif node.op_type == "Gather" and node.input[0] in raw:
            gathered[node.output[0]] = to_array(constants[node.input[1]])
        elif node.op_type == "MatMul" and node.input[1] in gathered:
            weights = to_array(constants[node.input[0]])
            products.append(Product(node.output[0], gathered[node.input[1]], weights))
        else:
            rest.append(node)
    return products, rest


def check_products(products: Sequence[Product], width: int) -> None:
    """Against an axis of `width` points, and ahead of any allocation by their shapes."""
    rows = dense_rows = weights = 0
    for product in products:
        points, shape = product.points, product.weights.shape
        if not (
            points.dtype.kind == "i"
            and product.weights.dtype == np.float32
            and product.weights.size
            and points.ndim in (1, 2)
            and shape[:-2] + shape[-1:] == points.shape
            and len(shape) == points.ndim + 1
            and 0 <= points.min() <= points.max() < width
        ):
            raise ValueError("its first step does not fit the axis")
        rows += product.weights.size // shape[-1]
        dense_rows += shape[0] * (points.ndim == 1)
        weights += product.weights.size
    if max(rows / MOST_ROWS, weights / MOST_WEIGHTS) > 1 or (
        dense_rows * len(points_used(products)) > MOST_WEIGHTS
    ):
        raise ValueError("its first step is too large")


def points_used(products: Sequence[Product]) -> Indices:
    return np.unique(np.concatenate([product.points.ravel() for product in products]))


class Front:
    """The products, with resampling from one data axis folded into their weights.

    `resampling` has a row for each of `points_used`. `bands` is the part of the data to read.
    """

    def __init__(self, products: Sequence[Product], resampling: Resampling) -> None:
        used = points_used(products)
        self.bands = slice(int(resampling.columns.min()), int(resampling.columns.max()) + 1)
        columns = resampling.columns - self.bands.start

        # Dense products are stacked, so that the data are read once for all of them.
        dense = [product for product in products if product.points.ndim == 1]
        batched = [product for product in products if product.points.ndim > 1]
        self._places: dict[str, tuple[slice, tuple[int, ...]]] = {}
        self.height = 0
        for product in dense + batched:
            shape = product.weights.shape[:-1]
            rows = slice(self.height, self.height + int(np.prod(shape)))
            self._places[product.name] = (rows, shape)
            self.height = rows.stop

        panels = [_stacked(dense)] if dense else []
        for product in batched:
            panels += zip(product.points, product.weights, strict=True)
        self._panels = []
        for points, weights in panels:
            at = np.searchsorted(used, points)
            self._panels.append(_fold(weights, columns[at], resampling.weights[at]))

    def __call__(self, planes: Float32) -> dict[str, Array]:
        """`planes` is (bands, spectra) with any strides; BLAS takes it without a copy."""
        count = planes.shape[1]
        result = np.empty((self.height, count), np.float32)
        top = 0
        with np.errstate(all="ignore"):
            for (weights, bands), *others in self._panels:
                rows = result[top : top + len(weights)]
                np.matmul(weights, planes[bands], out=rows)
                for more_weights, more_bands in others:
                    rows += more_weights @ planes[more_bands]
                top += len(weights)
        return {
            name: result[rows].reshape(*shape, count)
            for name, (rows, shape) in self._places.items()
        }


def _stacked(products: Sequence[Product]) -> tuple[Indices, Float32]:
    points = points_used(products)
    blocks = []
    for product in products:
        blocks.append(np.zeros((len(product.weights), len(points)), np.float32))
        blocks[-1][:, np.searchsorted(points, product.points)] = product.weights
    return points, np.vstack(blocks)


def _fold(weights: Float32, columns: Indices, taps: Array) -> list[tuple[Float32, slice | Indices]]:
    """A panel as terms to add up, each with its weights and the bands that they apply to."""
    bands, position = np.unique(columns, return_inverse=True)
    folded = np.zeros((len(bands), len(weights)))
    np.add.at(folded, position.reshape(columns.shape), taps[:, :, None] * weights.T[:, None, :])
    runs = np.split(np.arange(len(bands)), np.flatnonzero(np.diff(bands) > 1) + 1)
    if len(runs) > MOST_RUNS:
        return [(np.ascontiguousarray(folded.T, np.float32), bands)]
    return [
        (np.ascontiguousarray(folded[run].T, np.float32), slice(bands[run[0]], bands[run[-1]] + 1))
        for run in runs
    ]
