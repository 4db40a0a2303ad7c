"""Files that an earlier Spectide wrote still open, with the answers that they had."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import spectide
from spectide.models.card import FORMAT, KEY
from spectide.models.runtime.onnx_messages import ModelProto
from spectide.stream.journal.format import JOURNAL, VERSION
from spectide.stream.journal.verifying import verify
from tests.stored.samples import ARCHIVE, MODELS, model_answers, run_answers, unpack


@pytest.fixture
def recorded(tmp_path):
    return unpack(tmp_path)


def test_the_samples_are_small():
    assert ARCHIVE.stat().st_size < 1e6


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_its_recorded_answers(name, recorded, tmp_path):
    found, expected = model_answers(tmp_path / f"{name}.onnx"), recorded[f"{name}.onnx"]
    np.testing.assert_allclose(found.pop("probability"), expected.pop("probability"), atol=2e-3)
    assert found == expected
    assert any(found["label"])


@pytest.mark.parametrize("name", ["slide", "plate"])
def test_a_run_opens_whole(name, recorded, tmp_path):
    found = run_answers(tmp_path / name)
    for table, columns in recorded[name].items():  # later versions may add columns
        assert {column: found[table][column] for column in columns} == columns
    assert "ok" in found["results"]["status"].values()
    report = verify(tmp_path / name, sources=False)
    assert not report.problems
    assert report.models == 1


def test_a_newer_model_is_refused(recorded, tmp_path):
    proto = ModelProto.FromString((tmp_path / "linear.onnx").read_bytes())
    entry = next(entry for entry in proto.metadata_props if entry.key == KEY)
    entry.value = json.dumps(json.loads(entry.value) | {"format": FORMAT + 1, "classes": {}})
    with pytest.raises(spectide.SpectideError, match=f"format {FORMAT + 1} is newer.*Upgrade"):
        spectide.load_model(proto.SerializeToString())


@pytest.mark.parametrize("name", ["slide", "plate"])
def test_a_newer_run_is_refused(name, recorded, tmp_path):
    with closing(sqlite3.connect(tmp_path / name / JOURNAL)) as database:
        database.execute(f"PRAGMA user_version = {VERSION + 1}")
    for opener in spectide.open_run, verify:
        with pytest.raises(spectide.SpectideError, match=f"format {VERSION + 1}.*Upgrade"):
            opener(tmp_path / name)
