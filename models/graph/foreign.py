"""Splices a classifier that another program wrote into our graph."""

from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, compose, helper, version_converter

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError
from ..runtime.guard import bounded_session, check_nodes
from ..runtime.protos import ML_DOMAIN, OPSETS, ancestors, refuse_outside_data
from .builder import Tensor


@dataclass(frozen=True)
class Foreign:
    """A model from (spectra, features) to probabilities, with its other outputs taken away."""

    model: ModelProto
    classes: list[str]  # empty where the file does not name them

    @classmethod
    def of(cls, given: ModelProto, output: str | None = None) -> "Foreign":
        model = ModelProto()
        model.CopyFrom(given)
        graph = model.graph
        refuse_outside_data(graph)
        constants = {constant.name for constant in graph.initializer}
        inputs = [value for value in graph.input if value.name not in constants]
        if len(inputs) != 1 or any(node.domain not in ("", ML_DOMAIN) for node in graph.node):
            raise ValueError("it needs one input and only standard operators")
        names = [value.name for value in graph.output]
        if (output := output or names[-1]) not in names:
            raise ValueError(f"its outputs are {', '.join(names)}")
        nodes = ancestors(list(graph.node), [output])
        named = [a for node in nodes for a in node.attribute if a.name.startswith("classlabels_")]
        classes = (
            [*(s.decode() for s in named[-1].strings), *map(str, named[-1].ints)] if named else []
        )
        if nodes[-1].op_type == "ZipMap":
            output = nodes.pop().input[0]
        check_nodes(nodes)
        element = inputs[0].type.tensor_type.elem_type
        trimmed = helper.make_graph(
            nodes,
            "foreign",
            inputs,
            [helper.make_tensor_value_info(output, element, [None, None])],
            graph.initializer,
        )
        opsets = list({opset.domain: opset for opset in model.opset_import}.values())
        return cls(
            helper.make_model(trimmed, opset_imports=opsets, ir_version=model.ir_version), classes
        )

    def run(self, values: Array) -> Float64:
        """As its author wrote it."""
        session = bounded_session(self.model.SerializeToString())
        feed = {self.model.graph.input[0].name: np.ascontiguousarray(values, self._dtype())}
        return np.asarray(session.run(None, feed)[0], np.float64)

    def splice(self, features: Tensor) -> Tensor:
        """Takes and gives our layout, with a column per spectrum."""
        model, graph = self.model, features.graph
        if any(node.domain == "" for node in model.graph.node):
            try:
                model = version_converter.convert_version(model, OPSETS[""])
            except RuntimeError as error:
                raise SpectideError(f"export it for ONNX opset {OPSETS['']} ({error}).") from error
        rows = features.op("Transpose", perm=[1, 0]).cast(self._dtype().type)
        theirs = compose.add_prefix_graph(model.graph, "foreign_")
        entry = helper.make_node("Identity", [rows.name], [theirs.input[0].name])
        graph.include([entry, *theirs.node], theirs.initializer)
        return Tensor(graph, theirs.output[0].name).cast(np.float32).op("Transpose", perm=[1, 0])

    def _dtype(self) -> np.dtype[np.generic]:
        return helper.tensor_dtype_to_np_dtype(self.model.graph.input[0].type.tensor_type.elem_type)
