"""Classifiers as scikit-learn estimators, against peers, and users' own ones behind our steps."""

import numpy as np
import pytest
from scipy.stats import norm
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spectide
from spectide.models.classifiers.catalogue import CLASSIFIERS
from tests.models.data import TISSUE, fitted, stock, tissue

TWO, NEW = tissue(120, classes=["b", "a"]), tissue(120, 1, ["b", "a"])
LABELS = TWO.meta.label.to_numpy(str)


@pytest.fixture(scope="module")
def features():
    model = fitted(TWO)
    return [model.transform(s).values for s in (TWO, NEW)]


def behind_our_steps(estimator, **more):
    return spectide.train(TWO, {"steps": TISSUE, "classifier": estimator}, group=None, **more)


@pytest.mark.parametrize("name", sorted(set(CLASSIFIERS) - {"onnx"}))
def test_works_in_a_pipeline(name):
    pipeline = clone(make_pipeline(PCA(8, random_state=0), CLASSIFIERS[name]()))
    pipeline.fit(TWO.values, LABELS)
    assert list(pipeline.classes_) == ["a", "b"]
    assert pipeline.score(NEW.values, NEW.meta.label) > 0.8
    np.testing.assert_allclose(pipeline.predict_proba(NEW.values).sum(axis=1), 1, atol=1e-6)


def test_pls_responses_are_scikit_learns():
    data = tissue(120)
    values, targets = (
        data.values.astype(float),
        data.meta.label.to_numpy(str)[:, None] == list("abc"),
    )
    ours = CLASSIFIERS["plsda"](components=5).fit(values, data.meta.label)
    peer = PLSRegression(5, scale=False, tol=1e-20, max_iter=9999).fit(values, targets * 1.0)
    np.testing.assert_allclose(ours.responses(values), peer.predict(values), atol=1e-5)


def test_orthogonal_scores_say_nothing_of_the_class():
    scores = CLASSIFIERS["oplsda"](orthogonal=3).fit(TWO.values, LABELS).scores_
    correlations = np.abs(np.corrcoef(LABELS == "a", scores.T)[0, 1:])
    assert correlations[0] > 0.8
    np.testing.assert_allclose(correlations[1:], [0, 0, 0], atol=1e-8)


@pytest.mark.parametrize("table", [[[30, 10], [15, 25]], [[30, 10], [15, 25], [8, 12]]])
def test_wald_statistics_are_woolfs_for_a_table_of_counts(table):
    table = np.array(table)
    labels, exposed = np.repeat(np.argwhere(table), table.ravel(), axis=0).T
    wald = CLASSIFIERS["logistic"](c=1e6).fit(exposed[:, None], labels).wald_
    odds = np.log(table[:, 1] / table[:, 0])
    variances = (1 / table).sum(axis=1)
    expected = (odds[1:] - odds[0]) ** 2 / (variances[1:] + variances[0])
    np.testing.assert_allclose(wald.statistics[:, 0], expected, rtol=1e-3)


@pytest.mark.parametrize("name", ["lda", "qda", "bayes"])
@pytest.mark.parametrize(("priors", "odds"), [("observed", 0.25), ("equal", 1)])
def test_probabilities_follow_bayes_rule(name, priors, odds):
    labels = np.arange(20000) % 5 == 0
    values = np.random.default_rng(0).normal(labels)[:, None]
    at = np.linspace(-0.5, 1.5, 5)
    ratio = odds * norm.pdf(at, 1) / norm.pdf(at)
    ours = CLASSIFIERS[name](priors=priors).fit(values, labels).predict_proba(at[:, None])
    np.testing.assert_allclose(ours[:, 1], ratio / (1 + ratio), atol=0.04)


def test_the_svm_search_finds_the_narrow_kernel_that_stripes_need():
    values = np.random.default_rng(0).uniform(0, 10, (400, 1))
    labels = values[:, 0].astype(int) % 2
    plain, searched = (
        CLASSIFIERS["svm"](search=search)
        .fit(values[:200], labels[:200])
        .score(values[200:], labels[200:])
        for search in (False, True)
    )
    assert plain < 0.75 < 0.85 < searched


def test_fusion_is_the_mean_of_whole_recipes():
    other = [{"step": "savgol", "derivative": 1}, "normalise", "pca"]
    members = [{"name": "lda", "steps": TISSUE}, {"name": "logistic", "steps": other}]
    model = fitted(TWO, [], {"name": "fusion", "members": members, "weights": [3, 1]})
    first, second = (fitted(TWO, m["steps"], m["name"]).predict(NEW).probability for m in members)
    for answer in model.predict(NEW).probability, stock(model, NEW.values):
        np.testing.assert_allclose(answer, 0.75 * first + 0.25 * second, atol=1e-3)


@pytest.mark.parametrize(
    "estimator",
    [
        LinearDiscriminantAnalysis(),
        RandomForestClassifier(10, random_state=0),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ],
)
def test_a_fitted_estimator_is_frozen_and_not_validated(estimator, features):
    model = behind_our_steps(estimator.fit(features[0].astype(float), LABELS))
    assert model.card.validation is None
    for answer in model.predict(NEW).probability, stock(model, NEW.values):
        np.testing.assert_allclose(answer, estimator.predict_proba(features[1]), atol=1e-4)


def test_an_unfitted_estimator_is_validated():
    assert behind_our_steps(LinearDiscriminantAnalysis()).card.validation.balanced_accuracy > 0.85


def test_a_wrong_conversion_is_refused():
    with pytest.raises(spectide.SpectideError, match="differ from the fitted"):
        behind_our_steps(make_pipeline(LinearDiscriminantAnalysis()), validate=False)


def test_an_onnx_file_is_matched_by_class_name(features, tmp_path):
    estimator = LogisticRegression(C=100).fit(features[0], LABELS)
    path = tmp_path / "their.onnx"
    path.write_bytes(to_onnx(estimator, features[0][:1]).SerializeToString())
    entry, expected = {"name": "onnx", "file": str(path)}, estimator.predict_proba(features[1])
    for more, order in ({}, [0, 1]), ({"classes": ["b", "a"]}, [1, 0]):
        ours = fitted(TWO, TISSUE, entry | more).predict(NEW).probability
        np.testing.assert_allclose(ours, expected[:, order], atol=1e-4)
    with pytest.raises(spectide.SpectideError, match="its classes are a, b"):
        fitted(tissue(120, classes=["a", "c"]), TISSUE, entry)
    with pytest.raises(spectide.SpectideError, match="cannot be run on the recipe's 3 features"):
        fitted(TWO, [{"step": "pca", "components": 3}], entry)
