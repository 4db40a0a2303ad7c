import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.mapping import Raster, raster, score
from spectide.acquisition.mapping import kriging
from spectide.acquisition.mapping.planner import coarse_grid
from spectide.acquisition.mapping.survey import NO_ANSWER, Answer, Survey
from spectide.acquisition.simulator.specimen import Specimen
from spectide.app.simulations.slide import slide_model
from spectide.spectra.status import Status

SHAPES = st.tuples(st.integers(1, 22), st.integers(1, 22))
ANSWERS = [
    Answer.of(Status.OK, "ab", 0, (1, 0)),
    Answer.of(Status.OK, "ab", 1, (0, 1)),
    Answer.of(Status.EMPTY, "ab", -1, (0, 0)),
    Answer.of(Status.UNCERTAIN, "ab", 0, (0.6, 0.4)),
    Answer.of(Status.NOVEL, "ab", -1, (1, 0)),
]
UNCERTAIN, NOVEL = 3, 4


def mapped(truth, coarse=4, before=()):
    """`truth` has indices into `ANSWERS`."""
    survey, known = Survey(truth.shape, coarse), {p: ANSWERS[truth[p]] for p in before}
    while wanted := survey.wanted(known):
        assert not known.keys() & wanted
        known |= {point: ANSWERS[truth[point]] for point in wanted}
    return list(known), survey.donors


def filled(truth, donors):
    return np.where(donors < 0, truth, truth.ravel()[donors])


def patches(shape, random):
    truth = np.kron(random.integers(len(ANSWERS), size=(4, 4)), np.ones((6, 6), int))
    return truth[: shape[0], : shape[1]]


@pytest.fixture(scope="module")
def section():
    specimen = Specimen(200, 280, 280, 10)
    return raster(specimen, slide_model(specimen.slide))


@given(SHAPES, st.sampled_from([2, 4, 8, 32]), st.integers(0, 999))
def test_each_pixel_is_measured_or_follows_a_sure_point_and_a_stop_changes_nothing(
    shape, coarse, seed
):
    random = np.random.default_rng(seed)
    truth = patches(shape, random)
    order, donors = mapped(truth, coarse)
    assert sorted(order) == [tuple(point) for point in np.argwhere(donors < 0)]
    followed = donors[donors >= 0]
    assert (donors.ravel()[followed] < 0).all()
    assert (truth.ravel()[followed] < UNCERTAIN).all()
    resumed, same = mapped(truth, coarse, order[: random.integers(len(order) + 1)])
    assert resumed == order
    assert (same == donors).all()


@given(SHAPES, st.integers(0, 999))
def test_points_from_another_plan_are_kept_and_the_coarse_grid_is_still_measured(shape, seed):
    random = np.random.default_rng(seed)
    before = [tuple(point) for point in np.argwhere(random.random(shape) < 0.3).tolist()]
    order, donors = mapped(patches(shape, random), before=before)
    assert set(order) >= set(coarse_grid(shape, 4))
    assert sorted(order) == [tuple(point) for point in np.argwhere(donors < 0)]


def test_answers_of_another_model_replace_the_first():
    survey, grid = Survey((9, 9), 4), coarse_grid((9, 9), 4)
    known = dict.fromkeys(grid, ANSWERS[0]) | {(4, 4): ANSWERS[1]}
    wanted = survey.wanted(known)
    assert wanted
    known = dict.fromkeys(grid + wanted, Answer.of(Status.OK, "xyz", 2, (0, 0, 1)))
    assert survey.wanted(known) == []


@pytest.mark.parametrize("coarse", [2, 4, 8, 16, 32])
def test_an_even_field_needs_only_the_coarse_grid(coarse):
    assert mapped(np.zeros((70, 75), int), coarse)[0] == coarse_grid((70, 75), coarse)


@pytest.mark.parametrize("doubt", [UNCERTAIN, NOVEL])
def test_a_doubtful_field_needs_every_point(doubt):
    assert len(mapped(np.full((10, 15), doubt))[0]) == 150


def test_a_novel_patch_is_measured_and_not_painted_over():
    truth = NOVEL * (np.hypot(*np.indices((40, 40)) - 19) < 8)
    assert ANSWERS[NOVEL] == NO_ANSWER
    assert (filled(truth, mapped(truth)[1]) == truth).all()


def test_a_thin_strand_is_followed_between_the_points_that_met_it():
    row, col = np.indices((48, 48))
    truth = (np.abs(row - 0.37 * col - 13) < 0.8).astype(int)
    order, donors = mapped(truth)
    assert len(order) < truth.size / 4
    assert filled(truth, donors)[truth == 1].mean() > 0.9


def test_noise_is_measured_far_beyond_a_third():
    truth = np.random.default_rng(0).integers(2, size=(40, 40))
    assert (filled(truth, mapped(truth)[1]) == truth).mean() > 0.95


def test_kriging_agrees_with_the_textbook_equations():
    offsets, covariances = kriging.tables(4)
    random = np.random.default_rng(0)
    near, seen = random.permutation(offsets[1:])[:20], random.random((3, 20))
    covariance = covariances[3]
    among = covariance[*(near[:, None] - near).T] + kriging.NOISE * np.eye(20)
    weights = np.linalg.solve(among, covariance[*near.T])
    means, variance = kriging.krige(near, seen, covariances[3:4])
    assert means == pytest.approx(seen @ weights)
    assert variance == pytest.approx(
        covariance[0, 0] + kriging.NOISE - weights @ covariance[*near.T]
    )


@pytest.mark.long
def test_a_third_of_a_new_section_gives_its_map(section):
    found = score(section)
    assert found.measured <= 1 / 3
    assert found.tissue_agreement >= 0.98


@pytest.mark.long
def test_a_model_with_timid_probabilities_still_saves_points(section):
    def timid(answer):
        floor = sum(answer.chances.values()) / 28
        return Answer(answer.sure, {name: p + floor for name, p in answer.chances.items()})

    shown, answers = section.part(70, 10, 100, 100)
    found = score(Raster(shown, np.frompyfunc(timid, 1, 1)(answers)))
    assert found.measured < 0.55
    assert found.agreement >= 0.97
