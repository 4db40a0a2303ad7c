"""A damaged or ill-meant model file is refused or works. No crash, hang or vast allocation."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import spectide
from spectide.models.kernels import airpls, me_emsc, rubberband
from spectide.models.runtime.guard import check_nodes
from tests.models.data import fitted, tissue
from tests.stored.samples import MODELS, unpack

SEEDS = 40


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    unpack(folder := tmp_path_factory.mktemp("stored"))
    return folder


def in_a_child(*arguments):
    command = [sys.executable, *map(str, arguments)]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_seeded_damage_is_refused_or_harmless(stored):
    paths = [stored / f"{name}.onnx" for name in MODELS]
    report = json.loads(in_a_child("-m", "tests.models.corrupting", SEEDS, *paths))
    for counts in report["counts"].values():
        assert counts["refused"] + counts["works"] == SEEDS
        assert counts["refused"] > counts["works"] > 0
    assert report["peak"] < 1e9


def test_a_shape_that_would_fill_the_memory_is_refused(stored, tmp_path):
    proto = onnx.load(stored / "linear.onnx")
    last = next(node for node in proto.graph.node if node.output[0] == "confidence")
    proto.graph.initializer.append(numpy_helper.from_array(np.array([3 << 28]), "vast"))
    more = [
        helper.make_node("ConstantOfShape", ["vast"], ["zeros"]),
        helper.make_node("ReduceSum", ["zeros"], ["zero"]),
        helper.make_node("Add", [last.input[0], "zero"], ["confidence"]),
    ]
    proto.graph.node.remove(last)
    proto.graph.node.extend(more)
    onnx.save(proto, tmp_path / "vast.onnx")
    script = (
        "import sys, spectide\n"
        "try: spectide.load_model(sys.argv[1])\n"
        "except spectide.SpectideError as error: print(error)"
    )
    assert "memory" in in_a_child("-c", script, tmp_path / "vast.onnx")


def test_labels_that_contradict_the_probabilities_are_refused(stored):
    proto = onnx.load(stored / "linear.onnx")
    [node for node in proto.graph.node if node.op_type == "ArgMax"][-1].op_type = "ArgMin"
    with pytest.raises(spectide.SpectideError, match="labels do not follow"):
        spectide.load_model(proto.SerializeToString())


@pytest.mark.parametrize(
    ("domain", "name"), [("", "RegexFullMatch"), ("com.microsoft", "EPContext")]
)
def test_an_operator_outside_the_list_is_refused(stored, domain, name):
    proto = onnx.load(stored / "linear.onnx")
    proto.graph.node.add(domain=domain, op_type=name)
    with pytest.raises(spectide.SpectideError, match=name):
        spectide.load_model(proto.SerializeToString())


def test_dividing_whole_numbers_is_refused(stored):
    proto = onnx.load(stored / "linear.onnx")
    proto.graph.node.add(op_type="Cast", input=["status"], output=["whole"]).attribute.append(
        helper.make_attribute("to", onnx.TensorProto.INT64)
    )
    proto.graph.node.add(op_type="Div", input=["whole", "whole"], output=["quotient"])
    with pytest.raises(spectide.SpectideError, match="divides whole numbers"):
        spectide.load_model(proto.SerializeToString())


def test_a_converted_tree_with_a_loop_is_refused(stored):
    nodes = onnx.load(stored / "converted.onnx").graph.node
    [trees] = [node for node in nodes if node.op_type == "TreeEnsembleClassifier"]
    check_nodes(nodes)
    next(a for a in trees.attribute if a.name == "nodes_falsenodeids").ints[1] = 0
    with pytest.raises(ValueError, match="its trees"):
        check_nodes(nodes)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: rubberband.prepare(np.empty(0, "f4")),
        lambda: airpls.prepare(np.array([0, 10**9, 8], "u8"), lam=1, tolerance=0, iterations=1),
        lambda: me_emsc.prepare(*np.ones((5, 3000), "f4"), components=1, iterations=1),
    ],
)
def test_a_kernel_refuses_sizes_that_it_would_trust(prepare):
    with pytest.raises(ValueError, match="malformed"):
        prepare()


def test_mie_correction_takes_an_axis_whose_padding_passes_zero():
    spectra = tissue(36, axis=np.arange(1000.0, 1800, 8))
    model = fitted(
        spectra, [{"step": "me-emsc", "iterations": 2}, {"step": "pca", "components": 4}]
    )
    assert np.isfinite(model.transform(spectra).values).all()
