"""What the writer and the runner of a graph agree on."""

from collections.abc import Iterable, Sequence

from .onnx_messages import GraphProto, ModelProto, NodeProto, TensorProto

INPUT = "spectra"
ANSWERS = ("probability", "label", "confidence", "status", "reason")
EMPTY = "empty"  # names a node that is true only for spectra that all get the same answers
DOMAIN = "ai.spectide"
ML_DOMAIN = "ai.onnx.ml"
OPSETS = {"": 18, ML_DOMAIN: 5, DOMAIN: 1}
OLDER_ML_OPSET = 3  # the last with the tree operators that other programs write
IR_VERSION = 9


def as_model(graph: GraphProto) -> ModelProto:
    """Imports only the operator sets in use, so that older runtimes can open simpler models."""
    older = any(
        node.op_type in ("TreeEnsembleClassifier", "TreeEnsembleRegressor") for node in graph.node
    )
    versions = (OPSETS | {ML_DOMAIN: OLDER_ML_OPSET}) if older else OPSETS
    domains = sorted({"", *(node.domain for node in graph.node)})
    model = ModelProto(graph=graph, ir_version=IR_VERSION)
    for domain in domains:
        model.opset_import.add(domain=domain, version=versions[domain])
    return model


def ancestors(nodes: Sequence[NodeProto], names: Iterable[str]) -> list[NodeProto]:
    """The nodes that the named tensors need, in their order."""
    wanted = set(names)
    needed = []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            needed.append(node)
            wanted.update(node.input)
    return needed[::-1]


def refuse_outside_data(graph: GraphProto) -> None:
    """ONNX lets a tensor name a file to be read in its place, also from within a nested graph."""
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(attribute.t for attribute in attributes)]
    nested = any(
        a.HasField("g") or a.HasField("sparse_tensor") or a.graphs or a.tensors or a.sparse_tensors
        for a in attributes
    )
    outside = any(t.data_location == TensorProto.EXTERNAL or t.external_data for t in tensors)
    if nested or outside or graph.sparse_initializer:
        raise ValueError("it refers to data outside the file, or holds a nested graph")
