"""Cuts a graph into stages: our kernels, and onnxruntime sessions for all between them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import onnxruntime
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from ...spectra.arrays import Array, Float32
from ...spectra.errors import SpectideError
from .. import kernels
from .protos import DOMAIN, ML_DOMAIN, ancestors, as_model

onnxruntime.disable_telemetry_events()  # for a program that imported it ahead of Spectide

# A node in our domain is named after its module. That has `prepare(*constant_inputs,
# **attributes)`, which checks them and returns a function of one (features, spectra) array.
# Numba is imported only for a model that needs it.
KERNELS = {(DOMAIN, module.name): module.name for module in iter_modules(kernels.__path__)}
KERNELS[ML_DOMAIN, "TreeEnsemble"] = "forest"


@dataclass(frozen=True)
class Stage:
    outputs: list[str]
    run: Callable[[Mapping[str, Array]], Sequence[Array]]


def plan(
    nodes: Sequence[NodeProto], constants: Mapping[str, Array], outputs: Iterable[str]
) -> list[Stage]:
    stages = []
    types: dict[str, int] = {}
    waiting = _without_forest_transposes(nodes)
    while waiting:
        kernel = next((node for node in waiting if _is_kernel(node)), None)
        ready = ancestors(waiting, kernel.input) if kernel else waiting
        made = {name for node in ready for name in node.output}
        later = [node for node in waiting if node.output[0] not in made]
        if ready:
            wanted = {*outputs, *(name for node in later for name in node.input)}
            stages.append(_session_stage(ready, constants, sorted(made & wanted), types))
        if kernel:
            stages.append(_kernel_stage(kernel, constants))
        waiting = [node for node in later if node is not kernel]
    return stages


def _is_kernel(node: NodeProto) -> bool:
    return node.domain == DOMAIN or (node.domain, node.op_type) in KERNELS


def _without_forest_transposes(nodes: Sequence[NodeProto]) -> list[NodeProto]:
    """The standard operator wants spectra in rows; our kernel takes them as they are."""
    maker = {node.output[0]: node for node in nodes}
    wanted = [name for node in nodes for name in node.output]
    rewired = []
    for node in nodes:
        forest = maker.get(node.input[0]) if node.op_type == "Transpose" else None
        if forest is not None and forest.op_type == "TreeEnsemble":
            node = helper.make_node(
                forest.op_type, maker[forest.input[0]].input, node.output, domain=forest.domain
            )
            node.attribute.extend(forest.attribute)
        rewired.append(node)
    consumed = {name for node in nodes for name in node.input}
    return ancestors(rewired, set(wanted) - consumed)


def _kernel_stage(node: NodeProto, constants: Mapping[str, Array]) -> Stage:
    if (node.domain, node.op_type) not in KERNELS:
        raise SpectideError(
            f"it has a step, {node.op_type}, that this Spectide does not know. Upgrade Spectide."
        )
    attributes: dict[str, Any] = {}
    for attribute in node.attribute:
        value = helper.get_attribute_value(attribute)
        is_tensor = isinstance(value, TensorProto)
        attributes[attribute.name] = numpy_helper.to_array(value) if is_tensor else value
    module = import_module(f"{kernels.__name__}.{KERNELS[node.domain, node.op_type]}")
    source, *others = node.input
    kernel: Callable[[Float32], Float32]
    kernel = module.prepare(*(constants[name] for name in others), **attributes)
    return Stage([node.output[0]], lambda tensors: [kernel(tensors[source])])


def _session_stage(
    nodes: Sequence[NodeProto],
    constants: Mapping[str, Array],
    outputs: list[str],
    types: dict[str, int],
) -> Stage:
    """`types` holds the element types of what earlier sessions made, and gains this one's."""
    made = {name for node in nodes for name in node.output}
    needed = sorted({name for node in nodes for name in node.input if name} - made)
    inputs = [name for name in needed if name not in constants]
    graph = helper.make_graph(
        nodes,
        "stage",
        [helper.make_tensor_value_info(n, types.get(n, TensorProto.FLOAT), None) for n in inputs],
        [ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(constants[name], name) for name in needed if name in constants],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # threads share out the blocks
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(
        as_model(graph).SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    for output in session.get_outputs():
        element = output.type.removeprefix("tensor(").removesuffix(")")
        types[output.name] = TensorProto.DataType.Value(element.upper())
    return Stage(outputs, lambda tensors: session.run(outputs, {n: tensors[n] for n in inputs}))
