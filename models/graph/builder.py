"""Builds an ONNX graph from arithmetic on tensors.

Inside the graph a tensor is (features, spectra). Imaging instruments write that layout, and it
lets every operator vectorise across spectra however few the features are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from ...spectra.arrays import Array
from ...spectra.status import Status
from ..runtime.protos import DOMAIN, INPUT, ancestors

FEW_ROWS = 16  # up to here, onnxruntime reduces a column at a time, which is ten times slower
ROWS_OF: dict[str, Callable[[Iterable[int]], int]] = {
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Exp", "Log", "Abs", "Reciprocal"), max),
    "Concat": sum,  # which is always down the rows
}


@dataclass(frozen=True, eq=False)
class Tensor:
    graph: Graph
    name: str

    __array_ufunc__ = None  # makes `array * tensor` call our reflected operators

    def __add__(self, other: Tensor | Array | float) -> Tensor:
        return self.graph.op("Add", self, other)

    def __sub__(self, other: Tensor | Array | float) -> Tensor:
        return self.graph.op("Sub", self, other)

    def __mul__(self, other: Tensor | Array | float) -> Tensor:
        return self.graph.op("Mul", self, other)

    def __truediv__(self, other: Tensor | Array | float) -> Tensor:
        return self.graph.op("Div", self, other)

    def __rmatmul__(self, matrix: Array) -> Tensor:
        product = self.graph.op("MatMul", matrix, self)
        return product.with_rows(len(matrix)) if matrix.ndim == 2 else product

    def __lt__(self, other: float) -> Tensor:
        return self.graph.op("Less", self, other)

    def __gt__(self, other: float) -> Tensor:
        return self.graph.op("Greater", self, other)

    def op(self, op_type: str, *others: Tensor | Array | float, **attributes: Any) -> Tensor:
        return self.graph.op(op_type, self, *others, **attributes)

    def reduce(self, how: str) -> Tensor:
        """One value per spectrum: `how` is Sum, Max, Min or L2."""
        rows = self.graph.rows.get(self.name, FEW_ROWS + 1)
        if rows <= FEW_ROWS and how == "Sum":
            return np.ones((1, rows)) @ self
        if rows <= FEW_ROWS and how in ("Max", "Min"):
            each = [self.op("Gather", np.array([row]), axis=0) for row in range(rows)]
            return self.graph.op(how, *each).with_rows(1)
        return self.op(f"Reduce{how}", np.array([0]))

    def with_rows(self, rows: int) -> Tensor:
        """States what the graph may not be able to tell."""
        self.graph.rows[self.name] = rows
        return self

    def sum_of_squares(self) -> Tensor:
        return (self * self).reduce("Sum")  # ReduceSumSquare has no quick path down columns

    def softmax(self) -> Tensor:
        odds = (self - self.reduce("Max")).op("Exp")  # Softmax would transpose twice
        return odds / odds.reduce("Sum")

    def not_finite(self) -> Tensor:
        return (self - self).op("IsNaN")

    def cast(self, dtype: type[np.generic]) -> Tensor:
        return self.op("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


@dataclass(frozen=True)
class Finding:
    """Spectra for which `condition` holds get this status."""

    condition: Tensor
    status: Status
    reason: str


@dataclass(frozen=True)
class Output:
    tensor: Tensor
    dtype: type[np.generic]
    width: int | None = None  # None for a single value per spectrum


class Graph:
    def __init__(self, points: int) -> None:
        self.points = points
        self.findings: list[Finding] = []
        self.products: dict[str, list[tuple[Array, Tensor]]] = {}  # of each tensor, with matrices
        self.rows: dict[str, int] = {}  # of the tensors whose height is known
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._known: dict[object, Tensor] = {}
        self.raw = self.op("Transpose", Tensor(self, INPUT), perm=[1, 0])

    def op(
        self, op_type: str, *inputs: Tensor | Array | float, domain: str = "", **attributes: Any
    ) -> Tensor:
        """Adds a node, unless the same one is there already."""
        names = self._names(inputs)
        node = helper.make_node(op_type, names, [], domain=domain, **attributes)
        key = node.SerializeToString()
        if key not in self._known:
            self._known[key] = Tensor(self, f"{op_type}_{len(self._nodes)}")
            node.output.append(self._known[key].name)
            self._nodes.append(node)
            if op_type in ROWS_OF and set(names) <= self.rows.keys():
                self._known[key].with_rows(ROWS_OF[op_type](self.rows[name] for name in names))
        return self._known[key]

    def include(self, nodes: Iterable[NodeProto], constants: Iterable[TensorProto]) -> None:
        """Takes in part of another graph, whose names must differ from ours."""
        self._nodes += nodes
        self._constants += constants

    def node_of(self, result: Tensor) -> NodeProto:
        return next(node for node in self._nodes if node.output[0] == result.name)

    def second_output(self, first: Tensor) -> Tensor:
        """Of the node that makes `first`."""
        name = f"{first.name}_second"
        self.node_of(first).output[1:] = [name]
        return Tensor(self, name)

    def offer_kernel(self, result: Tensor, kernel: str, *inputs: Tensor | Array) -> None:
        """Notes that our runtime can get `result` sooner. Others run the nodes that lead to it."""
        self.node_of(result).doc_string = " ".join([DOMAIN, kernel, *self._names(inputs)])

    def flag(self, condition: Tensor, status: Status, reason: str) -> None:
        """Of several findings with one status, the first flagged is reported."""
        self.findings.append(Finding(condition, status, reason))

    def finish(self, outputs: Mapping[str, Output]) -> GraphProto:
        """The graph with these outputs, each with a row per spectrum."""
        declared, named = [], []
        for name, output in outputs.items():
            shape: list[str | int] = ["count"]
            if output.width is None:
                result = output.tensor.op("Reshape", np.array([-1]))
            else:
                result = output.tensor.op("Transpose", perm=[1, 0])
                shape.append(output.width)
            named.append(helper.make_node("Identity", [result.name], [name]))
            element = helper.np_dtype_to_tensor_dtype(np.dtype(output.dtype))
            declared.append(helper.make_tensor_value_info(name, element, shape))
        spectra = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["count", self.points])
        nodes = ancestors([*self._nodes, *named], outputs)
        needed = {name for node in nodes for name in node.input}
        constants = [constant for constant in self._constants if constant.name in needed]
        return helper.make_graph(nodes, "spectide", [spectra], declared, constants)

    def _names(self, inputs: Iterable[Tensor | Array | float]) -> list[str]:
        return [(x if isinstance(x, Tensor) else self._constant(x)).name for x in inputs]

    def _constant(self, value: Array | float) -> Tensor:
        array = np.asarray(value)
        if array.dtype.kind == "f" or not isinstance(value, np.ndarray):
            array = array.astype(np.float32)
        key = (array.dtype, array.shape, array.tobytes())
        if key not in self._known:
            self._known[key] = Tensor(self, f"constant_{len(self._constants)}")
            self._constants.append(numpy_helper.from_array(array, self._known[key].name))
            if array.ndim in (0, 2):
                self._known[key].with_rows(len(array) if array.ndim else 1)
        return self._known[key]
