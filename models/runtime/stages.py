"""Cuts a graph into stages: our kernels, and onnxruntime sessions for all between them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

import onnxruntime

from ...spectra.arrays import Array, Float32
from ...spectra.errors import SpectideError
from .. import kernels
from .guard import bounded_session
from .onnx_messages import GraphProto, NodeProto, TensorProto, to_array, value_of
from .protos import DOMAIN, ML_DOMAIN, ancestors, as_model

onnxruntime.disable_telemetry_events()  # for a program that imported it ahead of Spectide

# A node in our domain is named after its module. That has `prepare(*constant_inputs,
# **attributes)`, which checks them and returns a function of (features, spectra) arrays.
KERNELS = {(DOMAIN, module.name): module.name for module in iter_modules(kernels.__path__)}
KERNELS[ML_DOMAIN, "TreeEnsemble"] = "forest"
KERNELS["", "ReduceL2"] = "length"


@dataclass(frozen=True)
class Stage:
    outputs: list[str]
    run: Callable[[Mapping[str, Array]], Sequence[Array]]


def plan(
    nodes: Sequence[NodeProto], constants: Mapping[str, TensorProto], outputs: Iterable[str]
) -> list[Stage]:
    stages = []
    types: dict[str, int] = {}
    waiting = ancestors(_rewired_for_kernels(nodes, constants), outputs)
    while waiting:
        kernel = next((node for node in waiting if _is_kernel(node, constants)), None)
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


def _is_kernel(node: NodeProto, constants: Mapping[str, TensorProto]) -> bool:
    if node.op_type == "ReduceL2":  # a user's own classifier may have any form of it
        axes = [to_array(constants[name]).tolist() for name in node.input if name in constants]
        return axes == [[0]] and not node.attribute
    return node.domain == DOMAIN or (node.domain, node.op_type) in KERNELS


def _rewired_for_kernels(
    nodes: Sequence[NodeProto], constants: Mapping[str, TensorProto]
) -> list[NodeProto]:
    """Kernels take the place of what they are offered for. The forest's takes spectra as they are,
    not in rows, and divides them itself if that comes just before.
    """
    maker = {node.output[0]: node for node in nodes}
    rewired = []
    for node in nodes:
        forest = maker.get(node.input[0]) if node.op_type == "Transpose" else None
        if forest is not None and forest.op_type == "TreeEnsemble":
            given = maker[forest.input[0]].input
            before = maker.get(given[0])
            if before and before.op_type == "Div" and not constants.keys() & set(before.input):
                given = before.input
            node = NodeProto(
                op_type=forest.op_type,
                domain=forest.domain,
                attribute=forest.attribute,
                input=given,
                output=node.output,
            )
        elif node.doc_string.startswith(f"{DOMAIN} "):
            _, kernel, *inputs = node.doc_string.split()
            node = NodeProto(op_type=kernel, domain=DOMAIN, input=inputs, output=node.output)
        rewired.append(node)
    return rewired


def _kernel_stage(node: NodeProto, constants: Mapping[str, TensorProto]) -> Stage:
    if (node.domain, node.op_type) not in KERNELS:
        raise SpectideError(
            f"it has a step, {node.op_type}, that this Spectide does not know. Upgrade Spectide."
        )
    attributes = {attribute.name: value_of(attribute) for attribute in node.attribute}
    module = import_module(f"{kernels.__name__}.{KERNELS[node.domain, node.op_type]}")
    sources = [name for name in node.input if name not in constants]
    held = [to_array(constants[name]) for name in node.input if name in constants]
    kernel: Callable[..., Float32] = module.prepare(*held, **attributes)
    return Stage([node.output[0]], lambda tensors: [kernel(*map(tensors.get, sources))])


def _session_stage(
    nodes: Sequence[NodeProto],
    constants: Mapping[str, TensorProto],
    outputs: list[str],
    types: dict[str, int],
) -> Stage:
    """`types` holds the element types of what earlier sessions made, and gains this one's."""
    made = {name for node in nodes for name in node.output}
    needed = sorted({name for node in nodes for name in node.input if name} - made)
    inputs = [name for name in needed if name not in constants]
    held = [constants[name] for name in needed if name in constants]
    graph = GraphProto(name="stage", node=nodes, initializer=held)
    for name in inputs:
        graph.input.add(name=name).type.tensor_type.elem_type = types.get(name, TensorProto.FLOAT)
    for name in outputs:
        graph.output.add(name=name)
    session = bounded_session(as_model(graph).SerializeToString())
    for output in session.get_outputs():
        element = output.type.removeprefix("tensor(").removesuffix(")")
        types[output.name] = TensorProto.DataType.Value(element.upper())
    return Stage(outputs, lambda tensors: session.run(outputs, {n: tensors[n] for n in inputs}))
