"""Which points of a grid to measure, in what order, and what the others are taken to be.

Nothing here touches a device or a file: the same answers give the same plan.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...spectra.arrays import Array, Indices

Point = tuple[int, int]  # row and col
UNMEASURED, DOUBTFUL = -2, -1  # any other answer is a number for its class, or for bare substrate
DIAGONAL = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
AXIAL = np.array([(-1, 0), (0, -1), (0, 1), (1, 0)])


@dataclass(frozen=True)
class Survey:
    """`wanted` is the pass to measure next, with those of its points that have answers already.

    `donors` has, for each pixel that is settled without a measurement, the flat index of the
    measured point that it takes after, and -1 elsewhere.
    """

    wanted: list[Point]
    donors: Indices


def serpentine(rows: range | list[int], cols: range | list[int]) -> list[Point]:
    return [(row, col) for at, row in enumerate(rows) for col in cols[:: -1 if at % 2 else 1]]


def coarse_grid(shape: tuple[int, int], coarse: int) -> list[Point]:
    """With the last row and column, so that every other pixel lies between measured ones."""
    rows, cols = (sorted({*range(0, count, coarse), count - 1}) for count in shape)
    return serpentine(rows, cols)


def survey(answers: Array, coarse: int) -> Survey:
    """`answers` is (rows, cols), and `coarse` a power of two. Nothing is wanted at the end.

    Each pass halves the lattice's cells: first at their centres, then at their sides' midpoints.
    A new point is measured unless the four around it agree on a sure answer. In the last two
    passes, where those four touch it, three will do.
    """
    shape = answers.shape[0], answers.shape[1]
    measured = answers != UNMEASURED
    own = np.arange(answers.size).reshape(shape)
    source = np.where(measured, own, -1)
    wanted = coarse_grid(shape, coarse)
    if all(measured[point] for point in wanted):
        wanted = []
        for points, around, needed in _passes(shape, coarse):
            donors = source[around[..., 0], around[..., 1]]
            seen = answers.ravel()[donors]
            votes = (seen[:, :, None] == seen[:, None, :]).sum(axis=2) * (seen != DOUBTFUL)
            settled = votes.max(axis=1) >= needed
            apart = np.stack(np.divmod(donors, shape[1]), axis=2) - points[:, None]
            distance = np.where(votes >= needed, (apart**2).sum(axis=2), np.inf)
            nearest = donors[np.arange(len(points)), distance.argmin(axis=1)]
            lacking = ~measured[*points.T]
            source[*points[settled & lacking].T] = nearest[settled & lacking]
            if (lacking & ~settled).any():
                wanted = short_path(points[~settled])
                break
    return Survey(wanted, np.where(measured, -1, source))


def short_path(points: Indices) -> list[Point]:
    """Always on to the nearest point that is left, which follows borders along their length."""
    rows, cols = np.array(points.T)
    path, row, col = [], 0, 0
    for left in range(len(points), 0, -1):
        at = np.argmin((rows[:left] - row) ** 2 + (cols[:left] - col) ** 2)
        row, col = int(rows[at]), int(cols[at])
        path.append((row, col))
        rows[at], cols[at] = rows[left - 1], cols[left - 1]
    return path


def _passes(shape: tuple[int, int], coarse: int) -> Iterator[tuple[Indices, Indices, int]]:
    """Each pass's points, the four earlier points around each, and how many must agree."""
    last = np.array(shape) - 1
    half = coarse // 2
    while half:
        lines = (np.union1d(np.arange(0, count, half), [count - 1]) for count in shape)
        points = np.stack(np.meshgrid(*lines, indexing="ij"), axis=2).reshape(-1, 2)
        new = (points % (2 * half) > 0) & (points < last)
        for directions, chosen in ((DIAGONAL, new.all(axis=1)), (AXIAL, new[:, 0] ^ new[:, 1])):
            here = points[chosen][:, None]
            around = _beside(here, directions, half, last)
            yield points[chosen], around, 3 if half == 1 else 4
        half //= 2


def _beside(here: Indices, directions: Indices, half: int, last: Indices) -> Indices:
    """On the picture's edge, a point is judged by the two along that edge, each taken twice."""
    around = np.minimum(here + half * directions, last)
    # Next to a last line that is nearer than `half`, the point beyond belongs to this same pass.
    on_edge = (here == 0) | (here == last) | ((here % (2 * half) == 0) & (here + half >= last))
    across_edge = (on_edge & (directions != 0)).any(axis=2, keepdims=True)
    along = np.minimum(here + half * directions[:, ::-1], last)
    return np.asarray(np.where(across_edge, along, around))
