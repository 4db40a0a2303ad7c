"""Selectors find planted bands, agree with other implementations, and do not flatter."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import qr
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score, mutual_info_score

import spectide
from spectide.models import parallel
from spectide.models.examples import Examples
from spectide.models.selectors import subsets
from spectide.models.selectors.catalogue import SELECTORS
from spectide.models.selectors.mrmr import ranking
from spectide.models.selectors.risk import projection_chain
from tests.models.data import AXIS, band, fitted, stock, tissue

KINDS = {kind.name: kind for kind in SELECTORS}
PLANTED = (1080, 1400)
QUICK = {
    "spa": {"starts": 40},
    "ga": {"generations": 15, "starts": 2},
    "mrmr": {"splits": 60},
    "importance": {"repeats": 3, "trees": 15},
    "regions": {"generations": 10, "chromosomes": 40, "features": 3},
    "metrics": {"peaks": 7},
}
every_selector = pytest.mark.parametrize("name", KINDS)


def planted(count=120, effect=0.08):
    """Seven bands that all vary. Two of them each mark one of three classes."""
    random = np.random.default_rng(0)
    labels = np.arange(count) // 2 % 3
    centres = (*PLANTED, 950, 1240, 1545, 1650, 1780)
    amounts = random.normal(0.5, 0.02, (count, len(centres)))
    amounts[:, :2] += effect * np.eye(3)[labels, :2]
    values = amounts @ [band(centre, 12) for centre in centres]
    values = (values + random.normal(0.05, 0.01, values.shape)).astype(np.float32)
    return Examples(lambda: values, AXIS, "cm-1", labels, np.arange(count) // 2)


def learnt(name, data):
    selector = KINDS[name](**QUICK[name])
    selector.learn(data)
    return selector


@every_selector
def test_finds_planted_bands_on_any_number_of_cores(name, monkeypatch):
    chosen = learnt(name, planted()).chosen_
    for centre in PLANTED:
        assert any(low - 14 <= centre <= high + 14 for low, high in chosen)
    assert sum(high - low + 4 for low, high in chosen) < np.ptp(AXIS) / 4
    monkeypatch.setattr(parallel, "cpu_count", lambda: 1)
    assert learnt(name, planted()).chosen_ == chosen


def shuffled():
    """Each patient has noise of their own, in which a selector can find any labelling."""
    data = planted()
    own = np.random.default_rng(2).normal(0, 0.03, (60, len(AXIS)))[data.groups]
    labels = np.random.default_rng(1).permutation(np.arange(60) % 2)[data.groups]
    meta = pd.DataFrame({"label": np.array(["a", "b"])[labels], "patient": data.groups})
    return spectide.Spectra(data.values + own + 0.2, AXIS, meta)


def test_selecting_ahead_of_the_split_would_flatter():
    features = fitted(shuffled(), ["mrmr"], group="patient").transform(shuffled())
    model = spectide.train(features, {"classifier": "lda"}, group="patient")
    assert model.card.validation.balanced_accuracy > 0.7


@every_selector
def test_shuffled_labels_give_chance(name):
    recipe = {"steps": [{"step": name, **QUICK[name]}], "classifier": "lda", "calibrate": False}
    model = spectide.train(shuffled(), recipe, group="patient")
    assert model.card.validation.balanced_accuracy == pytest.approx(0.5, abs=0.13)


def test_leading_subsets_match_scikit_learn_and_scipy():
    data = planted(90)
    values, labels = data.values[:, 50:66].astype(float), data.labels
    splits = subsets.monte_carlo_splits(data, 3)
    errors, risks = np.zeros((2, 3, 16))
    for split, held in enumerate(splits):
        means = np.array([values[~held & (labels == k)].mean(axis=0) for k in range(3)])
        scaled = values / (values - means[labels])[~held].std(axis=0)
        for size in range(1, 17):
            lda = LinearDiscriminantAnalysis("lsqr", subsets.SHRINKAGE)
            train, test = scaled[~held, :size], scaled[held, :size]
            lda.fit(train, labels[~held])
            errors[split, size - 1] = 1 - balanced_accuracy_score(labels[held], lda.predict(test))
            far = cdist(test, lda.means_, "mahalanobis", VI=np.linalg.inv(lda.covariance_)) ** 2
            own = np.eye(3, dtype=bool)[labels[held]]
            risks[split, size - 1] = (far[own] / np.where(own, np.inf, far).min(axis=1)).mean()
    ours = subsets.monte_carlo_errors(values.T, labels, splits)
    np.testing.assert_allclose(ours, errors.mean(axis=0), atol=1e-12)
    ours = subsets.leading_costs(values.T, labels, splits, subsets.RISK)
    np.testing.assert_allclose(ours, risks.mean(axis=0), rtol=1e-4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(8, 20))
def test_splits_keep_groups_whole_and_every_class_in_training(seed, count):
    random = np.random.default_rng(seed)
    labels, groups = np.r_[0, 1, 2, random.integers(0, 3, 57)], np.arange(60) % count
    for held in subsets.monte_carlo_splits(Examples(None, AXIS, "", labels, groups, seed), 10):
        assert held.any()
        assert not set(groups[held]) & set(groups[~held])
        assert set(labels[~held]) == {0, 1, 2}


def test_mrmr_ranks_as_scikit_learns_mutual_information_does():
    random = np.random.default_rng(0)
    rows, labels = random.standard_normal((12, 80)), random.integers(0, 3, 80)
    states, order = np.digitize(rows, (-0.5, 0.5)), []

    def merit(row):
        shared = [mutual_info_score(states[row], states[other]) for other in order]
        return mutual_info_score(states[row], labels) - np.mean(shared or 0)

    for _ in range(5):
        order.append(max(set(range(12)) - set(order), key=merit))
    assert ranking(rows, labels, 5, 0.5).tolist() == order


def test_a_projection_chain_is_lapacks_pivoted_qr():
    rows = np.random.default_rng(0).standard_normal((30, 9))
    pivots = qr(rows.T, pivoting=True)[2][:9].tolist()
    for gram in None, rows @ rows.T:
        assert projection_chain(rows, pivots[0], 20, gram).tolist() == pivots


def test_regions_use_a_ratio_where_thickness_varies():
    step = {"step": "regions", **QUICK["regions"], "ratios": True, "products": True}
    training, new = tissue(), tissue(seed=1)
    model = fitted(training, [step])
    features = model.transform(new).values
    doubled = model.transform(spectide.Spectra(new.values * 2, AXIS)).values
    assert np.isclose(doubled, features, rtol=1e-4).all(axis=0).any()
    np.testing.assert_allclose(stock(model, new.values, "features"), features, rtol=1e-3)


def test_warns_below_five_samples_per_feature():
    for features, warned in (12, False), (13, True):
        selector = KINDS["mrmr"](features=features)
        selector.learn(planted())
        assert bool(selector.warnings_) == warned
