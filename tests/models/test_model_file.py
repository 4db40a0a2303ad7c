import json
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import numpy_helper

import spectide
from spectide.models.kernels import forest
from tests.models.data import AXIS, fitted, tissue

TRAINING, NEW = tissue(), tissue(9000, seed=1)


@pytest.fixture(scope="module")
def model():
    return fitted(TRAINING, classifier={"name": "forest", "trees": 20})


def edited(model, change):
    proto = onnx.load_model_from_string(model.content)
    change(proto)
    return proto.SerializeToString()


def test_saving_and_loading_keeps_every_answer(model, tmp_path):
    model.save(tmp_path / "new folder" / "model.onnx")
    loaded = spectide.load_model(tmp_path / "new folder" / "model.onnx")
    for copy in loaded, pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict(NEW).probability, model.predict(NEW).probability)
    assert [path.name for path in (tmp_path / "new folder").iterdir()] == ["model.onnx"]


def test_the_number_of_threads_changes_no_answer(model):
    one, four = (spectide.load_model(model.content, threads).predict(NEW) for threads in (1, 4))
    np.testing.assert_array_equal(one.probability, four.probability)
    np.testing.assert_array_equal(one.label, four.label)


def test_the_file_describes_itself_and_holds_no_training_spectrum(model):
    proto = onnx.load_model_from_string(model.content)
    card = json.loads(proto.metadata_props[0].value)
    assert card["axis"]["values"] == AXIS.tolist()
    assert card["classes"] == ["a", "b", "c"]
    assert card["versions"]["onnx"] == onnx.__version__
    assert card["recipe"]["steps"][1] == {"step": "emsc", "order": 2}
    assert card["training"]["digest"] != fitted(tissue(seed=2)).card.training.digest
    probes = np.frombuffer(model.card.probes.spectra, "<f4").reshape(-1, len(AXIS))[:-1]
    assert np.abs(probes[:, None] - TRAINING.values).max(axis=2).min() > 0.005


def test_a_runtime_that_changes_a_forests_answers_is_refused(model, monkeypatch):
    def last_tree_lost(trees, shortcuts, *rest, count=forest.count_votes):
        return count(trees, shortcuts._replace(places=shortcuts.places[:-1]), *rest)

    monkeypatch.setattr(forest, "count_votes", last_tree_lost)
    with pytest.raises(spectide.SpectideError, match="does not give the answers"):
        spectide.load_model(model.content)


def test_changed_weights_are_refused():
    def flip(proto):
        (weights,) = (c for c in proto.graph.initializer if list(c.dims) == [3, 10])  # of LDA
        weights.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(weights), weights.name))

    with pytest.raises(spectide.SpectideError, match="does not give the answers"):
        spectide.load_model(edited(fitted(TRAINING), flip))


@pytest.mark.parametrize(
    ("attribute", "value"),
    [
        ("nodes_featureids", 10**6),
        ("nodes_truenodeids", 10**6),
        ("leaf_targetids", 3),
        ("tree_roots", -1),
    ],
)
def test_trees_that_point_outside_their_tables_are_refused(model, attribute, value):
    def corrupt(proto):
        (node,) = [node for node in proto.graph.node if node.op_type == "TreeEnsemble"]
        next(a for a in node.attribute if a.name == attribute).ints[0] = value

    with pytest.raises(spectide.SpectideError, match="its trees"):
        spectide.load_model(edited(model, corrupt))


def test_a_model_cannot_read_other_files(model):
    def point_outside(proto):
        proto.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
        proto.graph.initializer[0].external_data.add(key="location", value="README.md")

    with pytest.raises(spectide.SpectideError, match="outside the file"):
        spectide.load_model(edited(model, point_outside))


def test_a_newer_format_and_a_foreign_model_are_refused(model):
    newer = edited(model, lambda proto: setattr(proto.metadata_props[0], "value", '{"format": 99}'))
    with pytest.raises(spectide.SpectideError, match="Upgrade Spectide"):
        spectide.load_model(newer)
    with pytest.raises(spectide.SpectideError, match="not a Spectide model"):
        spectide.load_model(edited(model, lambda proto: proto.ClearField("metadata_props")))


@given(share=st.floats(0, 0.999))
def test_a_file_cut_short_is_refused(model, share):
    with pytest.raises(spectide.SpectideError):
        spectide.load_model(model.content[: int(share * len(model.content))])


def test_running_a_model_imports_no_slow_library(model, tmp_path):
    model.save(tmp_path / "model.onnx")
    script = (
        "import sys, spectide; spectide.load_model(sys.argv[1]);"
        "print(sys.modules.keys() & {'sklearn', 'onnx', 'pandas'})"
    )
    command = [sys.executable, "-c", script, tmp_path / "model.onnx"]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_onnxruntimes_telemetry_is_off_before_it_is_imported():
    script = (
        "import os, sys; del os.environ['ORT_DISABLE_TELEMETRY']; import spectide;"
        "print(os.environ.get('ORT_DISABLE_TELEMETRY'), 'onnxruntime' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 False\n"
