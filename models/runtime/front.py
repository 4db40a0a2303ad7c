"""The products that read the raw spectra, run on the data as they lie in memory."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...spectra.arrays import Array, Float32, Indices
from ...spectra.axes import Resampling
from .onnx_messages import NodeProto, TensorProto, to_array
from .protos import INPUT
from .sparse_product import SparseProduct

MOST_ROWS, MOST_WEIGHTS = 1 << 20, 1 << 27  # of all products together, once they are stacked


@dataclass(frozen=True)
class Product:
    """The tensor `name` is `weights @ raw[points]`: one panel, or a batch of them."""

    name: str
    points: Indices
    weights: Float32
    rows: int | None = None  # where the panels' rows are joined, how many of them are kept


def split_front(
    nodes: Sequence[NodeProto], constants: Mapping[str, TensorProto]
) -> tuple[list[Product], list[NodeProto]]:
    """Every path from the input starts Transpose, Gather, MatMul, and panels are then joined by
    Flatten and Slice. Returns those, and the rest.
    """
    raw: set[str] = set()
    gathered: dict[str, Indices] = {}
    products: dict[str, Product] = {}
    rest = []
    for node in nodes:
        if node.op_type == "Transpose" and node.input[0] == INPUT:
            raw.add(node.output[0])
        elif node.op_type == "Gather" and node.input[0] in raw:
            gathered[node.output[0]] = to_array(constants[node.input[1]])
        elif node.op_type == "MatMul" and node.input[1] in gathered:
            weights = to_array(constants[node.input[0]])
            products[node.output[0]] = Product(node.output[0], gathered[node.input[1]], weights)
        elif rows := _rows_kept(node, products, constants):
            joined = replace(products.pop(node.input[0]), name=node.output[0], rows=rows)
            products[joined.name] = joined
        else:
            rest.append(node)
    return list(products.values()), rest


def _rows_kept(
    node: NodeProto, products: Mapping[str, Product], constants: Mapping[str, TensorProto]
) -> int:
    """0 for a node that does anything but join a product's panels or drop their spare rows."""
    product = products.get(node.input[0]) if node.input else None
    if product is None or product.weights.ndim != 3:
        return 0
    if node.op_type == "Flatten" and [a.i for a in node.attribute] == [2] and not product.rows:
        return math.prod(product.weights.shape[:2])
    if node.op_type == "Slice" and product.rows:
        (start,), (stop,), (axis,) = (to_array(constants[name]) for name in node.input[1:])
        return int(stop) if start == axis == 0 < stop < product.rows else 0
    return 0


def check_products(products: Sequence[Product], width: int) -> None:
    """Against an axis of `width` points, and ahead of any allocation by their shapes."""
    rows = weights = 0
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
        weights += product.weights.size
    if max(rows / MOST_ROWS, weights / MOST_WEIGHTS) > 1:
        raise ValueError("its first step is too large")


def points_used(products: Sequence[Product]) -> Indices:
    return np.unique(np.concatenate([product.points.ravel() for product in products]))


class Front:
    """The products, with resampling from one data axis folded into their weights.

    `resampling` has a row for each of the points `used`. `bands` is the part of the data to read.
    """

    def __init__(self, products: Sequence[Product], used: Indices, resampling: Resampling) -> None:
        self.bands = slice(int(resampling.columns.min()), int(resampling.columns.max()) + 1)
        self._places: dict[str, tuple[slice, tuple[int, ...]]] = {}
        self.height = 0
        entries = []
        for product in products:
            shape, span = product.weights.shape[:-1], product.weights.shape[-1]
            rows = slice(self.height, self.height + math.prod(shape))
            if product.rows:
                shape = (product.rows,)
            self._places[product.name] = slice(rows.start, rows.start + math.prod(shape)), shape
            self.height = rows.stop
            points = np.broadcast_to(product.points[..., None, :], product.weights.shape)
            weights = product.weights.reshape(-1, span)
            kept = weights != 0
            kept[:, 0] |= ~kept.any(axis=1)  # a row of zeros has its answer too
            at = np.searchsorted(used, points.reshape(-1, span)[kept])
            entries.append((rows.start + np.nonzero(kept)[0], at, weights[kept]))
        row, at, weight = map(np.concatenate, zip(*entries, strict=True))
        self._product = SparseProduct.of(
            self.height,
            row.repeat(resampling.columns.shape[1]),
            resampling.columns[at].ravel() - self.bands.start,
            (resampling.weights[at] * weight[:, None]).ravel(),
        )

    def __call__(self, planes: Float32, chosen: Indices | None = None) -> dict[str, Array]:
        """`planes` is (bands, spectra), with any strides; `chosen` are some of them, rising."""
        result = self._product(planes, chosen)
        return {
            name: result[rows].reshape(*shape, result.shape[1])
            for name, (rows, shape) in self._places.items()
        }
