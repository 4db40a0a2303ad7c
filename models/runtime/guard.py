"""What a graph may hold before onnxruntime or a kernel sees it. The file may be a stranger's."""

from collections.abc import Sequence
from functools import cache

import onnxruntime

from .onnx_messages import GraphProto, NodeProto, TensorProto
from .protos import DOMAIN, INPUT, ML_DOMAIN

ARENA_BYTES = 2 << 30  # for all the tensors that onnxruntime makes in one process
DEEPEST_TREE = 2000  # onnxruntime builds a tree by recursion
OLDER_TREES = ("TreeEnsembleClassifier", "TreeEnsembleRegressor")

# Arithmetic on tensors: ours, and what users' classifiers need. No loop, file or pattern.
_STANDARD = """
    Abs Add And ArgMax ArgMin AveragePool BatchNormalization Cast CastLike Ceil Clip Concat Constant
    ConstantOfShape Conv Cos CumSum Div Dropout Elu Equal Erf Exp Expand Flatten Floor Gather
    GatherElements Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual HardSigmoid HardSwish
    Identity InstanceNormalization IsInf IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log
    LogSoftmax LpNormalization MatMul Max MaxPool Mean Min Mul Neg Not Or Pad Pow PRelu Range
    Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare Relu Reshape Round ScatterElements Selu Shape Sigmoid Sign
    Sin Size Slice Softmax Softplus Softsign Split Sqrt Squeeze Sub Sum Tanh Tile TopK Transpose
    Unsqueeze Where Xor
"""
_LEARNING = """
    ArrayFeatureExtractor Binarizer Imputer LinearClassifier LinearRegressor Normalizer Scaler
    SVMClassifier SVMRegressor TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor
"""
OPERATORS = {"": frozenset(_STANDARD.split()), ML_DOMAIN: frozenset(_LEARNING.split())}
_REAL = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)
_COUNTING = ("ArgMax", "ArgMin", "Shape", "Size")


def check_divisions(graph: GraphProto) -> None:
    """The least whole number over -1 ends the process in onnxruntime, so only reals are divided."""
    names = [INPUT, *(tensor.name for tensor in graph.initializer)]
    names += (name for node in graph.node for name in node.output if name)
    if len(set(names)) < len(names):
        raise ValueError("two of its tensors have one name")
    real = {INPUT, *(tensor.name for tensor in graph.initializer if tensor.data_type in _REAL)}
    for node in graph.node:
        if node.op_type == "Div" and node.input[0] not in real:
            raise ValueError("it divides whole numbers, which Spectide does not do")
        real.update(_real_outputs(node, real))


def _real_outputs(node: NodeProto, real: set[str]) -> Sequence[str]:
    """Those that cannot be whole numbers. Most operators give the type of their first input."""
    if node.op_type == "Cast":
        is_real = all(a.i in _REAL for a in node.attribute if a.name == "to")
    elif node.op_type in ("Constant", "ConstantOfShape"):
        is_real = all(
            a.type in (a.FLOAT, a.FLOATS) or (a.type == a.TENSOR and a.t.data_type in _REAL)
            for a in node.attribute
        )
    elif node.op_type.endswith("Classifier"):
        return node.output[1:]  # the first is the label
    else:
        typed_by = node.input[1 if node.op_type in ("Where", "CastLike") else 0]
        is_real = typed_by in real and node.op_type not in _COUNTING
    return node.output[: None if node.op_type == "Split" else 1] if is_real else ()


def check_nodes(nodes: Sequence[NodeProto]) -> None:
    for node in nodes:
        if node.domain != DOMAIN and node.op_type not in OPERATORS.get(node.domain, ()):
            raise ValueError(f"it has an operator, {node.op_type!a}, that Spectide does not run")
        if node.op_type in OLDER_TREES and not _are_trees(node):
            raise ValueError("its trees are malformed")


def bounded_session(content: bytes) -> onnxruntime.InferenceSession:
    """One whose tensors come from an arena of fixed size, so that no shape can fill the memory."""
    _make_arena()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # threads share out the blocks
    options.log_severity_level = 4
    options.add_session_config_entry("session.use_env_allocators", "1")
    return onnxruntime.InferenceSession(
        content,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["ConstantFolding"],  # which takes its memory from elsewhere
        enable_fallback=False,
    )


@cache
def _make_arena() -> None:
    arena, kind = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo("Cpu", arena, 0, kind),
        onnxruntime.OrtArenaCfg({"max_mem": ARENA_BYTES}),
    )


def _are_trees(node: NodeProto) -> bool:
    """No node is reached twice from its tree's first, so that every walk ends."""
    given = {attribute.name: attribute for attribute in node.attribute}
    names = ("treeids", "nodeids", "truenodeids", "falsenodeids", "featureids")
    columns = [given[f"nodes_{name}"].ints for name in names]
    children: dict[tuple[int, int], tuple[int, ...]] = {}
    roots: dict[int, int] = {}
    for tree, number, yes, no, feature, mode in zip(
        *columns, given["nodes_modes"].strings, strict=True
    ):
        if (tree, number) in children or not 0 <= feature < 2**31:
            return False
        children[tree, number] = () if mode == b"LEAF" else (yes, no)
        roots.setdefault(tree, number)
    level = list(roots.items())
    for _ in range(DEEPEST_TREE):
        # A node that is absent, or was reached before, is a KeyError.
        try:
            level = [(tree, child) for tree, at in level for child in children.pop((tree, at))]
        except KeyError:
            return False
    return not level and not children and len(given) == len(node.attribute)
