import math
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.mapping import raster, score
from spectide.acquisition.mapping.planner import (
    DOUBTFUL,
    UNMEASURED,
    coarse_grid,
    short_path,
    survey,
)
from spectide.acquisition.simulator.specimen import Specimen
from spectide.app.slide_simulation import slide_model

SHAPES = st.tuples(st.integers(1, 22), st.integers(1, 22))


def mapped(truth, coarse, before=()):
    known, order = np.full(truth.shape, UNMEASURED), list(before)
    for point in before:
        known[point] = truth[point]
    while (found := survey(known, coarse)).wanted:
        for point in found.wanted:
            if known[point] == UNMEASURED:
                known[point] = truth[point]
                order.append(point)
    return order, found.donors


def test_a_raster_is_serpentine():
    assert coarse_grid((2, 3), 1) == [(0, 0), (0, 1), (0, 2), (1, 2), (1, 1), (1, 0)]


@given(SHAPES, st.sampled_from([2, 4, 8]), st.integers(0, 999))
def test_each_pixel_is_measured_or_follows_a_sure_point_and_a_stop_changes_nothing(
    shape, coarse, seed
):
    random = np.random.default_rng(seed)
    truth = np.kron(random.integers(DOUBTFUL, 2, (4, 4)), np.ones((6, 6), int))
    truth = truth[: shape[0], : shape[1]]
    order, donors = mapped(truth, coarse)
    assert sorted(order) == [tuple(point) for point in np.argwhere(donors < 0)]
    followed = donors[donors >= 0]
    assert (donors.ravel()[followed] < 0).all()
    assert (truth.ravel()[followed] != DOUBTFUL).all()
    resumed, same = mapped(truth, coarse, order[: random.integers(len(order) + 1)])
    assert resumed == order
    assert (same == donors).all()


def test_an_even_field_needs_the_coarse_grid_and_a_doubtful_one_every_point():
    assert mapped(np.zeros((10, 15), int), 4)[0] == coarse_grid((10, 15), 4)
    assert len(mapped(np.full((10, 15), DOUBTFUL), 4)[0]) == 150


def test_a_square_of_the_coarse_step_is_always_met_and_a_smaller_one_is_not():
    def is_met(row, col, side):
        truth = np.zeros((13, 13), int)
        truth[row : row + side, col : col + side] = 1
        return any(truth[point] for point in mapped(truth, 4)[0])

    assert all(is_met(row, col, 4) for row in range(10) for col in range(10))
    assert not is_met(5, 5, 3)


def test_the_path_follows_a_ring():
    ring = np.argwhere(np.abs(np.hypot(*np.indices((61, 61)) - 30) - 25) < 0.5)
    path = short_path(ring)
    assert sorted(path) == [tuple(point) for point in ring]
    assert sum(math.dist(*pair) for pair in pairwise(path)) < 1.5 * 2 * math.pi * 25


def test_a_third_of_a_new_section_gives_its_map():
    specimen = Specimen(200, 280, 280, 10)
    found = score(*raster(specimen, slide_model(specimen.slide)), coarse=4)
    assert found.measured <= 1 / 3
    assert found.agreement >= 0.97
