import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from spectide.models.training.merit import figures, reliability


def test_the_figures_of_siqueiras_spa_lda():
    truth = np.repeat([1, 0], [6, 4])
    called = np.r_[[1] * 5, 0, [0] * 3, 1]
    found = figures(np.eye(2)[called], truth, np.arange(10), 0).classes[1]
    shares = (found.sensitivity.value, found.specificity.value, found.youden)
    assert [round(100 * share, 1) for share in shares] == [83.3, 75, 58.3]
    assert (round(found.lr_positive, 1), round(found.lr_negative, 1)) == (3.3, 0.2)


@given(st.integers(0, 1000))
def test_the_figures_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    truth = np.arange(60) % 3
    probability = random.dirichlet([1, 1, 1], 60).round(1)  # with ties
    called = probability.argmax(axis=1)
    found = figures(probability, truth, random.integers(0, 9, 60), 0)
    assert found.confusion == metrics.confusion_matrix(truth, called).tolist()
    assert found.balanced_accuracy.value == pytest.approx(
        metrics.balanced_accuracy_score(truth, called)
    )
    for k, one in enumerate(found.classes):
        assert one.auc.value == pytest.approx(metrics.roc_auc_score(truth == k, probability[:, k]))
        assert one.ppv.value == pytest.approx(metrics.precision_score(truth == k, called == k))
        assert one.npv.value == pytest.approx(metrics.precision_score(truth != k, called != k))
        assert (one.roc[0], one.roc[-1]) == ((0, 0), (1, 1))


def test_intervals_cover_the_truth_when_patients_differ():
    random = np.random.default_rng(0)
    units = np.arange(24).repeat(20)
    truth, covered = units % 2, np.zeros(2)
    for _ in range(100):
        margin = 1 + random.normal(0, 0.8, 24)[units] + random.normal(0, 0.6, len(units))
        second = 1 / (1 + np.exp(-margin * (2 * truth - 1)))
        found = figures(np.column_stack([1 - second, second]), truth, units, 0)
        exact = (found.balanced_accuracy, 0.8413), (found.classes[1].auc, 0.9214)  # Φ(1), Φ(√2)
        covered += [estimate.low <= value <= estimate.high for estimate, value in exact]
    assert covered.min() >= 92


def test_ten_patients_all_right_are_no_certainty():
    units = np.arange(10).repeat(50)
    found = figures(np.eye(2)[units % 2], units % 2, units, 0)
    assert found.accuracy.low == pytest.approx(binomtest(10, 10).proportion_ci().low)


def test_a_withheld_answer_counts_as_wrong():
    probability = np.array([[1, 0], [np.nan, np.nan], [0, 1], [0, 1]])
    found = figures(probability, np.array([0, 0, 1, 1]), np.arange(4), 0)
    assert (found.balanced_accuracy.value, found.classes[1].specificity.value) == (0.75, 0.5)


def test_calibration_error_is_the_gap_between_probability_and_accuracy():
    truth = np.repeat([0, 1], [6, 4])
    found = reliability(np.tile([0.9, 0.1], (10, 1)), truth)
    assert found.error == pytest.approx(0.3)
    assert found.brier == pytest.approx(2 * metrics.brier_score_loss(truth, np.full(10, 0.1)))
