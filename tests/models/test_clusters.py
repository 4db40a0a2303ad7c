import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score as agreement
from threadpoolctl import threadpool_limits

import spectide
from spectide.acquisition.simulator.phantom import Slide
from spectide.models.training.pixels import has_sample
from tests.agilent_files import write_mosaic
from tests.live_runs import AXIS, spectra_of

SLIDE = Slide(seed=3, tiles_x=1, tiles_y=1, side=64)


@pytest.fixture(scope="module")
def slide():
    values = SLIDE.tile(0, 0).reshape(SLIDE.points, -1).T
    return spectide.Spectra(values, SLIDE.axis), SLIDE.truth(0, 0).ravel()


def clustered(slide, method):
    """The model, the features that it was fitted on, and its answers for them."""
    tissue = slide[0][has_sample(slide[0])]
    model = spectide.load_model(spectide.cluster(slide[0], 5, method=method).content)
    return model, model.transform(tissue).values.astype(float), model.predict(tissue).probability


def test_substrate_and_dead_pixels_are_set_aside_and_get_no_cluster(slide):
    spectra, truth = slide
    bare = np.isin(truth, ["substrate", "dead"])
    assert not has_sample(spectra)[bare].any()
    assert has_sample(spectra)[~bare].mean() > 0.98
    model = spectide.cluster(spectra, 5)
    answers = model.predict(spectra)
    assert (answers.status[truth == "substrate"] == "empty").all()
    assert (answers.label[bare] == "").all()
    assert (answers.label[~bare] != "").mean() > 0.97
    assert model.card.training.spectra == sorted(model.card.training.spectra, reverse=True)
    assert model.digest == spectide.cluster(spectra, 5).digest


def test_k_means_agrees_with_scikit_learn(slide):
    _, features, probability = clustered(slide, "k-means")
    with threadpool_limits(1):
        theirs = KMeans(5, n_init=4, random_state=0).fit_predict(features)
    assert agreement(theirs, probability.argmax(axis=1)) > 0.99


def test_hca_gives_the_nearest_mean_of_wards_branches(slide):
    _, features, probability = clustered(slide, "hca")
    branches = AgglomerativeClustering(5).fit_predict(features)
    assert agreement(branches, cut_tree(linkage(features, "ward"), 5).ravel()) == 1
    means = np.array([features[branches == each].mean(axis=0) for each in range(5)])
    nearest = np.linalg.norm(features[:, None] - means, axis=2).argmin(axis=1)
    assert agreement(nearest, probability.argmax(axis=1)) > 0.99


def test_fuzzy_memberships_are_where_scikit_fuzzy_settles(slide):
    from skfuzzy.cluster import cmeans

    _, features, ours = clustered(slide, "fuzzy")
    start = np.eye(5)[ours.argmax(axis=1)].T * 0.9 + 0.02
    theirs = cmeans(features.T, 5, 2, 1e-7, 3000, init=start)[1].T
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("name", ["ftir_collagen", "raman_chondro_map", "nmr_brain_rat"])
def test_real_spectra_are_not_taken_for_substrate(samples, name):
    kind = "absorbance" if name.startswith("ftir") else "intensity"
    spectra = spectide.read(samples / "labelled" / f"{name}.csv", kind=kind)
    assert (spectide.cluster(spectra, 3).predict(spectra).label != "").mean() > 0.95


def test_what_cannot_be_clustered_is_refused(slide):
    spectra, truth = slide
    with pytest.raises(spectide.SpectideError, match="show a sample"):
        spectide.cluster(spectra[truth == "substrate"])
    with pytest.raises(spectide.SpectideError, match="2 to 30"):
        spectide.cluster(spectra, 1)
    with pytest.raises(spectide.SpectideError, match="hca"):
        spectide.cluster(spectra, method="ward")
    with pytest.raises(spectide.SpectideError, match="needs labels"):
        spectide.cluster(spectra, recipe={"steps": ["pls"], "classifier": "lda"})


def test_the_command_maps_a_mosaic_and_the_api_takes_its_folder_or_run(tmp_path, cli):
    truth = np.random.default_rng(0).choice(3, (32, 48), p=(0.5, 0.3, 0.2))
    write_mosaic(tmp_path / "tiles", spectra_of(truth), 16)
    done = cli("cluster", tmp_path / "tiles", "-k", 3, "-o", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    results = spectide.open_run(tmp_path / "run").results()
    right = results.label == [f"cluster {n + 1}" for n in truth[results.row, results.col]]
    assert right.mean() > 0.99
    [kept] = (tmp_path / "run" / "models").iterdir()
    for source in ("tiles", "run"):
        assert spectide.cluster(tmp_path / source, 3).digest == kept.stem
    pure = spectide.Spectra(spectra_of([0, 1, 2]), AXIS)
    assert list(spectide.load_model(kept).predict(pure).label) == [f"cluster {n}" for n in "123"]
