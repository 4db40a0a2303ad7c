"""ONNX's protobuf messages, without the rest of the onnx package.

Importing that takes over half a second, which every worker would spend before its first block.
The classes are the same objects as the package's.
"""

from importlib.util import find_spec
from pathlib import Path
from runpy import run_path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...spectra.arrays import Array

if TYPE_CHECKING:
    from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto
else:
    _generated = run_path(Path(find_spec("onnx").origin).with_name("onnx_ml_pb2.py"))
    AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto = (
        _generated[f"{name}Proto"] for name in ("Attribute", "Graph", "Model", "Node", "Tensor")
    )

__all__ = [
    "GraphProto",
    "ModelProto",
    "NodeProto",
    "TensorProto",
    "dtype_of",
    "to_array",
    "value_of",
]

_NUMPY_NAMES = {"FLOAT": "float32", "DOUBLE": "float64"}


def dtype_of(element_type: int) -> np.dtype[Any]:
    name = TensorProto.DataType.Name(element_type)
    return np.dtype(_NUMPY_NAMES.get(name, name.lower()))


def to_array(tensor: TensorProto) -> Array:
    """For the tensors that Spectide writes, which are always raw bytes."""
    dtype = dtype_of(tensor.data_type).newbyteorder("<")
    return np.frombuffer(tensor.raw_data, dtype).reshape(tensor.dims)


def value_of(attribute: AttributeProto) -> Any:
    match attribute.type:
        case AttributeProto.TENSOR:
            return to_array(attribute.t)
        case AttributeProto.INTS:
            return np.array(attribute.ints, np.int64)
        case AttributeProto.INT:
            return attribute.i
        case AttributeProto.FLOAT:
            return attribute.f
    raise ValueError(f"its setting {attribute.name} has a type that no kernel takes")
