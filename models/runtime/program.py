"""Runs a graph on blocks of spectra that fit the cache."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from ...spectra.arrays import Array, Float32
from ...spectra.axes import Resampling
from ...spectra.cores import usable_cores
from .front import Front, check_products, points_used, split_front
from .lanes import LANES
from .onnx_messages import GraphProto, dtype_of
from .protos import ancestors
from .stages import plan

BLOCK_VALUES = 5 << 17  # in the widest tensor of a block
BLOCK_SPECTRA = (64, 4160)


class Program:
    """The part of a graph that gives the named outputs."""

    def __init__(self, graph: GraphProto, outputs: Sequence[str], threads: int | None = None):
        nodes = ancestors(list(graph.node), outputs)
        constants = {constant.name: constant for constant in graph.initializer}
        self._products, rest = split_front(nodes, constants)
        check_products(self._products, graph.input[0].type.tensor_type.shape.dim[1].dim_value)
        self._stages = plan(rest, constants, outputs)
        self._threads = threads or usable_cores()
        self._outputs = {o.name: o.type.tensor_type for o in graph.output if o.name in outputs}
        matrices = [constants.get(node.input[0]) for node in rest if node.op_type == "MatMul"]
        self._widest = max((m.dims[0] for m in matrices if m and m.dims), default=1)
        self.points = points_used(self._products)

    def front(self, resampling: Resampling) -> Front:
        return Front(self._products, resampling)

    def __call__(self, values: Float32) -> dict[str, Array]:
        """For (spectra, points) on the graph's own axis."""
        return self.run(self._own_front, values[:, self._own_front.bands])

    @cached_property
    def _own_front(self) -> Front:
        return self.front(Resampling(self.points[:, None], np.ones((len(self.points), 1))))

    def run(
        self,
        front: Front,
        values: Float32,
        convert: Callable[[Float32], Float32] | None = None,
    ) -> dict[str, Array]:
        """`values` is (spectra, front.bands) in either layout."""
        results = {
            name: np.empty(
                (len(values), *(size.dim_value for size in declared.shape.dim[1:])),
                dtype_of(declared.elem_type),
            )
            for name, declared in self._outputs.items()
        }
        # Blocks do not depend on the number of threads, so neither do the answers.
        fitting = BLOCK_VALUES // max(front.height, self._widest)
        # An odd number of lanes keeps a block's rows from falling on the same places in the cache.
        size = (int(np.clip(fitting, *BLOCK_SPECTRA)) // LANES | 1) * LANES

        def run_block(start: int) -> None:
            block = values[start : start + size]
            tensors = front((convert(block) if convert else block).T)
            for stage in self._stages:
                tensors.update(zip(stage.outputs, stage.run(tensors), strict=True))
            for name, result in results.items():
                result[start : start + size] = tensors[name]

        starts = range(0, len(values), size)
        with _blas().limit(limits=1, user_api="blas"):
            if self._threads == 1 or len(starts) <= 1:
                for start in starts:
                    run_block(start)
            else:
                with ThreadPoolExecutor(self._threads) as pool:
                    list(pool.map(run_block, starts))
        return results


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()
