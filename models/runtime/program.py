"""Runs a graph on blocks of spectra that fit the cache, leaving out those that are empty."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from ...spectra.arrays import Array, Float32, Indices
from ...spectra.axes import Resampling
from ...spectra.cores import usable_cores
from .front import Front, check_products, points_used, split_front
from .lanes import LANES
from .layouts import picked
from .onnx_messages import GraphProto, dtype_of
from .protos import ANSWERS, EMPTY, ancestors
from .stages import plan

BLOCK_VALUES = 5 << 17  # in the widest tensor of a block
BLOCK_SPECTRA = (64, 4160)
NARROW = 32  # rows of a product that costs little
# Sifting out the empty spectra takes a pass of its own, which pays only where there are many.
FEWEST_TO_SIFT, LEAST_EMPTY_SHARE = 512, 0.2
GOLDEN = (5**0.5 - 1) / 2  # whose multiples spread evenly over an image of any width

Convert = Callable[[Float32], Float32]
Rows = slice | Indices  # rising


class Fronts(NamedTuple):
    """For data on one axis. `bands` is the part of it to pass."""

    bands: slice
    whole: Front
    empty: Callable[[], Front]


class _Part:
    """The nodes that some tensors need."""

    def __init__(self, graph: GraphProto, outputs: Sequence[str]) -> None:
        nodes = ancestors(list(graph.node), outputs)
        constants = {constant.name: constant for constant in graph.initializer}
        self.products, rest = split_front(nodes, constants)
        check_products(self.products, graph.input[0].type.tensor_type.shape.dim[1].dim_value)
        self._stages = plan(rest, constants, outputs)
        matrices = [constants.get(node.input[0]) for node in rest if node.op_type == "MatMul"]
        self._widest = max((m.dims[0] for m in matrices if m and m.dims), default=1)
        self.is_light = len(self._stages) == 1 and self._widest <= NARROW

    def block_size(self, front: Front) -> int:
        """It does not depend on the number of threads, so neither do the answers."""
        fitting = BLOCK_VALUES // max(front.height, self._widest)
        # An odd number of lanes keeps a block's rows from falling on the same places in the cache.
        return (int(np.clip(fitting, *BLOCK_SPECTRA)) // LANES | 1) * LANES

    def __call__(
        self, front: Front, values: Float32, rows: Rows, convert: Convert | None
    ) -> dict[str, Array]:
        """For `values[rows]`."""
        if isinstance(rows, slice):
            tensors = front((convert(values[rows]) if convert else values[rows]).T)
        else:
            tensors = front(convert(picked(values, rows)).T) if convert else front(values.T, rows)
        for stage in self._stages:
            tensors.update(zip(stage.outputs, stage.run(tensors), strict=True))
        return tensors


class Program:
    """The part of a graph that gives the named outputs."""

    def __init__(self, graph: GraphProto, outputs: Sequence[str], threads: int | None = None):
        self._graph, self._whole = graph, _Part(graph, outputs)
        self._threads = threads or usable_cores()
        self._outputs = {o.name: o.type.tensor_type for o in graph.output if o.name in outputs}
        self.points = points_used(self._whole.products)

    def front(self, resampling: Resampling) -> Fronts:
        whole = Front(self._whole.products, self.points, resampling)
        empty = cache(lambda: Front(self._empty.products, self.points, resampling))
        return Fronts(whole.bands, whole, empty)

    def __call__(self, values: Float32) -> dict[str, Array]:
        """For (spectra, points) on the graph's own axis."""
        return self.run(self._own_front, values[:, self._own_front.bands])

    def run(
        self, fronts: Fronts, values: Float32, convert: Convert | None = None
    ) -> dict[str, Array]:
        """`values` is (spectra, fronts.bands) in either layout."""
        results = {
            name: np.empty(
                (len(values), *(size.dim_value for size in declared.shape.dim[1:])),
                dtype_of(declared.elem_type),
            )
            for name, declared in self._outputs.items()
        }
        present = self._sifted(fronts, values, convert)
        if present is not None:
            for name, result in results.items():
                result[:] = self._blank[name]

        def run_block(part: slice) -> None:
            rows = part if present is None else present[part]
            tensors = self._whole(fronts.whole, values, rows, convert)
            for name, result in results.items():
                result[rows] = tensors[name]

        count = len(values if present is None else present)
        self._in_blocks(run_block, count, self._whole.block_size(fronts.whole))
        return results

    @cached_property
    def _own_front(self) -> Fronts:
        return self.front(Resampling(self.points[:, None], np.ones((len(self.points), 1))))

    @cached_property
    def _empty(self) -> _Part:
        return _Part(self._graph, self._empty_names)

    @cached_property
    def _empty_names(self) -> list[str]:
        """There is none for outputs in which empty spectra differ, such as features."""
        named = [node.output[0] for node in self._graph.node if node.name == EMPTY]
        return named if self._outputs.keys() <= set(ANSWERS) else []

    @cached_property
    def _blank(self) -> dict[str, Array]:
        """What every empty spectrum gets. Nothing, if zeros are not empty by the same test."""
        zeros = np.zeros((1, self.points[-1] + 1), np.float32)
        own = self._own_front
        return self(zeros) if self._are_empty(own, zeros[:, own.bands], slice(1), None)[0] else {}

    def _are_empty(
        self, fronts: Fronts, values: Float32, rows: Rows, convert: Convert | None
    ) -> Array:
        return self._empty(fronts.empty(), values, rows, convert)[self._empty_names[0]].ravel()

    def _sifted(self, fronts: Fronts, values: Float32, convert: Convert | None) -> Indices | None:
        """The spectra that are not empty, if a sample shows that it pays to know them."""
        if len(values) < FEWEST_TO_SIFT or self._whole.is_light or not self._empty_names:
            return None
        places = np.arange(1, 17 + len(values) // 32768) * GOLDEN % 1 * len(values)
        share = self._are_empty(fronts, values, np.sort(places.astype(int)), convert).mean()
        if share < LEAST_EMPTY_SHARE or not self._blank:
            return None
        empty = np.empty(len(values), bool)

        def run_block(part: slice) -> None:
            empty[part] = self._are_empty(fronts, values, part, convert)

        self._in_blocks(run_block, len(values), self._empty.block_size(fronts.empty()))
        return np.flatnonzero(~empty)

    def _in_blocks(self, work: Callable[[slice], None], count: int, size: int) -> None:
        parts = [slice(start, start + size) for start in range(0, count, size)]
        with _blas().limit(limits=1, user_api="blas"):
            if self._threads == 1 or len(parts) <= 1:
                for part in parts:
                    work(part)
            else:
                with ThreadPoolExecutor(self._threads) as pool:
                    list(pool.map(work, parts))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


# Once it has freed so much at a time, glibc keeps what a block frees for the next. Otherwise it may
# return it to the system, and faulting it in again takes a quarter of a forest's time.
np.empty(16 << 20, np.uint8)
