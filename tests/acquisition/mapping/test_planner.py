import math
from itertools import pairwise

import numpy as np

from spectide.acquisition.mapping.planner import coarse_grid, short_path


def test_a_raster_is_serpentine():
    assert coarse_grid((2, 3), 1) == [(0, 0), (0, 1), (0, 2), (1, 2), (1, 1), (1, 0)]


def test_a_square_of_the_coarse_step_is_always_met_and_a_smaller_one_is_not():
    met = np.zeros((14, 15), bool)
    met[*np.transpose(coarse_grid(met.shape, 4))] = True
    assert np.lib.stride_tricks.sliding_window_view(met, (4, 4)).any(axis=(2, 3)).all()
    assert not met[5:8, 5:8].any()


def test_the_path_follows_a_ring_from_where_the_stage_is():
    on_ring = np.abs(np.hypot(*np.indices((61, 61)) - 30) - 25) < 0.5
    ring = [tuple(point) for point in np.argwhere(on_ring)]
    path = short_path(ring, (60, 30))
    assert path[0] == (55, 30)
    assert sorted(path) == ring
    assert sum(math.dist(*pair) for pair in pairwise(path)) < 1.5 * 2 * math.pi * 25
