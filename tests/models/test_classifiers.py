"""Frozen probabilities against an independent float64 pipeline and stock onnxruntime."""

from itertools import combinations

import numpy as np
import onnx
import pytest
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

import spectide
from spectide.models.classifiers.catalogue import CLASSIFIERS
from spectide.models.classifiers.discriminant import LDA
from tests.models.data import AXIS, TISSUE, fitted, stock, tissue


def independent_features(training, new, components=8):
    """The steps of TISSUE, with none of our code."""
    kept = (training.axis >= 950) & (training.axis <= 1800)
    axis = training.axis[kept]
    reference = training.values[:, kept].astype(float).mean(axis=0)
    design = np.column_stack([np.vander((axis - axis.mean()) / 400, 3), reference])

    def preprocess(spectra):
        values = spectra.values[:, kept].astype(float)
        fit = np.linalg.lstsq(design, values.T)[0]
        corrected = (values - (design[:, :3] @ fit[:3]).T) / fit[3][:, None]
        smooth = savgol_filter(corrected, 15, 2)
        return smooth / smooth[:, [np.abs(axis - 1650).argmin()]]

    pca = PCA(components, svd_solver="full").fit(preprocess(training))
    return pca.transform(preprocess(training)), pca.transform(preprocess(new))


def independent_svm(features, labels, new, **settings):
    """Platt's fit as a weighted logistic regression, and Price's coupling, pair by pair."""
    mean, spread = features.mean(axis=0), (features - features.mean(axis=0)).std()
    features, new = (features - mean) / spread, (new - mean) / spread
    svc = SVC(gamma="auto", coef0=1, decision_function_shape="ovo", **settings)
    classes = sorted(set(labels))
    held_out = np.empty((len(labels), len(classes) * (len(classes) - 1) // 2))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(features, labels):
        margins = svc.fit(features[train], labels[train]).decision_function(features[test])
        held_out[test] = margins.reshape(len(test), -1)
    margins = svc.fit(features, labels).decision_function(new).reshape(len(new), -1)
    inverse = np.full((len(new), len(classes)), 2.0 - len(classes))
    for pair, (i, j) in enumerate(combinations(range(len(classes)), 2)):
        first, second = (held_out[labels == classes[k], pair] for k in (i, j))
        target = np.r_[
            [(len(first) + 1) / (len(first) + 2)] * len(first),
            [1 / (len(second) + 2)] * len(second),
        ]
        x = np.tile(np.r_[first, second], 2)[:, None]
        platt = LogisticRegression(C=1e12, tol=1e-10)
        platt.fit(x, np.repeat([1, 0], len(target)), np.r_[target, 1 - target])
        inverse[:, [j, i]] += 1 / platt.predict_proba(margins[:, [pair]])
    return 1 / inverse / (1 / inverse).sum(axis=1, keepdims=True)


def check(model, new, expected, tolerance):
    ours = model.predict(new).probability
    assert ((expected > 0.1) & (expected < 0.9)).any(), "the case is too easy to show a difference"
    np.testing.assert_allclose(ours, expected, atol=tolerance)
    np.testing.assert_allclose(stock(model, new.values), ours, atol=1e-4)


@pytest.mark.parametrize("classes", ["ab", "abcd"])
@pytest.mark.parametrize(
    ("name", "estimator"),
    [("lda", LinearDiscriminantAnalysis()), ("qda", QuadraticDiscriminantAnalysis(tol=1e-12))],
)
def test_discriminants_give_scikit_learns_probabilities(classes, name, estimator):
    training, new = tissue(252, classes=list(classes)), tissue(100, 1, list(classes))
    features, new_features = independent_features(training, new)
    expected = estimator.fit(features, training.meta.label).predict_proba(new_features)
    check(fitted(training, classifier=name), new, expected, 1e-4 if name == "lda" else 1e-3)


@pytest.mark.parametrize("classes", ["ab", "abcd"])
@pytest.mark.parametrize(
    ("kernel", "settings"),
    [
        ("rbf", {}),
        ("linear", {"kernel": "linear"}),
        ("quadratic", {"kernel": "poly", "degree": 2}),
        ("cubic", {"kernel": "poly", "degree": 3}),
    ],
)
def test_svm_gives_calibrated_probabilities(classes, kernel, settings):
    training, new = tissue(400, classes=list(classes)), tissue(100, 1, list(classes))
    model = fitted(training, classifier={"name": "svm", "kernel": kernel})
    # libsvm stops at a tolerance, so rounding in its input would show; both sides get the same.
    features, new_features = (model.transform(s).values.astype(float) for s in (training, new))
    expected = independent_svm(
        features, training.meta.label.to_numpy(str), new_features, **settings
    )
    check(model, new, expected, 1e-3)


def test_svm_probabilities_mean_what_they_say():
    new = tissue(3000, seed=1)
    result = fitted(tissue(600), classifier="svm", group="patient").predict(new)
    best = result.probability.max(axis=1)
    right = np.array(result.classes)[result.probability.argmax(axis=1)] == new.meta.label
    for low, high in (0.4, 0.8), (0.8, 1):
        among = (best > low) & (best <= high)
        assert right[among].mean() == pytest.approx(best[among].mean(), abs=0.07)


@pytest.mark.parametrize("depth", [None, 1, 4])
@pytest.mark.parametrize("classes", ["ab", "abcd"])
def test_forest_kernel_matches_scikit_learn_and_onnxruntime(classes, depth):
    training, new = tissue(classes=list(classes)), tissue(1500, 1, list(classes))
    steps = [{"step": "savgol", "derivative": 1}, "normalise"]
    model = fitted(training, steps, {"name": "forest", "trees": 25, "depth": depth})
    forest = RandomForestClassifier(25, max_depth=depth, random_state=0)
    forest.fit(model.transform(training).values * 16, training.meta.label)
    ours = model.predict(new).probability
    np.testing.assert_allclose(
        ours, forest.predict_proba(model.transform(new).values * 16), atol=1e-6
    )
    # Where two runtimes round a feature to either side of a split, one tree changes its vote.
    difference = np.abs(stock(model, new.values) - ours).max(axis=1)
    assert (difference > 1e-6).mean() < 0.01
    assert difference.max() <= 1 / 25 + 1e-6


def test_a_forest_learns_from_features_that_are_tiny():
    training, new = tissue(), tissue(seed=1)
    tiny = [spectide.Spectra(s.values * 1e-7, AXIS, s.meta) for s in (training, new)]
    model = fitted(tiny[0], ["emsc"], {"name": "forest", "trees": 30})
    assert (model.predict(tiny[1]).label == new.meta.label).mean() > 0.85


def test_real_spectra_through_the_independent_pipeline(samples):
    collagen = spectide.read(samples / "labelled/ftir_collagen.csv")
    training, new = collagen[::2], collagen[1::2]
    features, new_features = independent_features(training, new)
    labels = training.meta.label.to_numpy(str)
    for name, expected in {
        "lda": LinearDiscriminantAnalysis().fit(features, labels).predict_proba(new_features),
        "qda": QuadraticDiscriminantAnalysis(tol=1e-12)
        .fit(features, labels)
        .predict_proba(new_features),
        "svm": independent_svm(features, labels, new_features),
    }.items():
        check(fitted(training, classifier=name), new, expected, 1e-3)


def test_lda_shrinks_when_features_outnumber_spectra():
    training, new = tissue(240, noise=0.02), tissue(600, seed=1, noise=0.02)
    right = {}
    for shrinkage in "auto", 1e-6:
        model = fitted(training, ["emsc"], {"name": "lda", "shrinkage": shrinkage})
        best = model.predict(new).probability.argmax(axis=1)
        right[shrinkage] = (np.array(model.classes)[best] == new.meta.label).mean()
    assert right["auto"] > right[1e-6] + 0.15


@pytest.mark.parametrize("name", sorted(set(CLASSIFIERS) - {"onnx"}))
def test_text_labels_keep_their_names_and_order(name):
    classes = ["腫瘍", "007", "stróma <b>", "NA"]
    training, new = tissue(classes=classes), tissue(seed=1, classes=classes)
    model = spectide.load_model(fitted(training, classifier=name).content)
    onnx.checker.check_model(model.content, full_check=True)
    result = model.predict(new)
    assert model.classes == sorted(classes)
    assert (result.label == new.meta.label).mean() > 0.8
    labelled = result.label != ""
    best = np.array(model.classes)[result.probability.argmax(axis=1)]
    assert (best == result.label)[labelled].all()


def test_freezing_refuses_a_graph_that_differs_from_its_estimator(monkeypatch):
    def doubled_log_odds(self, features, apply=LDA.apply):
        return (apply(self, features).op("Log") * 2).softmax()

    monkeypatch.setattr(LDA, "apply", doubled_log_odds)
    with pytest.raises(spectide.SpectideError, match="differ from the fitted lda"):
        fitted(tissue(classes=["a", "b"]), TISSUE)
