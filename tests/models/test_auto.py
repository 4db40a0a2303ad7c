import numpy as np
import pytest

import spectide
from spectide.models.training.candidates import modality_of, plan, shared_steps
from spectide.models.training.dataset import dataset
from tests.models.data import stock, tissue

QUICK = {"classifier": {"name": "auto", "budget": 6}}


@pytest.mark.long
def test_auto_freezes_a_fusion_and_gives_the_same_file_again():
    model, again = (spectide.train(tissue(144), QUICK, group="patient") for _ in range(2))
    assert model.digest == again.digest
    assert sum(candidate.chosen for candidate in model.card.training.candidates) > 1
    new = tissue(seed=1)
    answers = model.predict(new)
    assert (answers.label == new.meta.label).mean() > 0.85
    np.testing.assert_allclose(stock(model, new.values), answers.probability, atol=1e-3)


def test_choosing_the_best_does_not_lift_shuffled_labels_above_chance():
    spectra = tissue(200)
    spectra.meta["label"] = np.random.default_rng(0).permutation(np.arange(200) % 2)
    card = spectide.train(spectra, QUICK, group=None).card
    assert card.validation.balanced_accuracy < 0.6
    assert any("guessing" in warning for warning in card.training.warnings)


def test_two_classes_far_apart_freeze_with_their_temperatures(samples):
    urine = spectide.read(samples / "labelled/nmr_urine_metref.csv")
    model = spectide.train(urine, QUICK, group="group", validate=False)
    assert (model.predict(urine).label == urine.meta.label).mean() > 0.95


def test_a_larger_budget_buys_more_candidates():
    data = dataset(tissue(), "label", None, 0).examples
    counts = [len(plan(data, "infrared", budget, 6)) for budget in (0.01, 5, 600)]
    assert counts[0] == 1 < counts[1] < counts[2]


def test_a_whole_infrared_spectrum_is_cut_and_binned():
    data = dataset(tissue(48, axis=np.arange(600.0, 4000)), "label", None, 0).examples
    cut, binned, _ = shared_steps(data, "infrared")
    assert (cut.ranges, binned.points) == (((900, 1800), (2800, 3050)), 2)


@pytest.mark.parametrize(
    ("name", "modality"),
    [
        ("ftir_she_cells", "infrared"),
        ("ftir_klebsiella", "derivative"),
        ("raman_chondro_map", "raman"),
        ("nmr_brain_rat", "peaks"),
    ],
)
def test_the_modality_of_real_data(samples, name, modality):
    data = dataset(spectide.read(samples / f"labelled/{name}.csv"), "label", None, 0)
    assert modality_of(data.examples, data.kind) == modality
