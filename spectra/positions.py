"""Placing measured positions in a picture."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Float64, Indices

OFF_GRID = 0.25  # of a step: how far a stage may miss its mark
SPARSEST = 100  # pixels for each spectrum; beyond it the points are scattered, not a map


def placed(
    meta: dict[str, Any], x: ArrayLike, y: ArrayLike, *, y_up: bool, in_um: bool = True
) -> dict[str, Any]:
    """`meta`, `grid` and `pixel_um` for `Spectra`. Points that form no grid get only `meta`."""
    across, down = np.asarray(x, np.float64), np.asarray(y, np.float64)
    for (col, width), (row, height) in product(_steps(across), _steps(-down if y_up else down)):
        grid = int(row.max()) + 1, int(col.max()) + 1
        apart = len(np.unique(row * grid[1] + col)) == len(row)
        if apart and 1 < grid[0] * grid[1] <= SPARSEST * len(row):
            square = in_um and abs(width - height) <= 0.01 * height
            return {
                "meta": meta | {"row": row, "col": col},
                "grid": grid,
                "pixel_um": width if square else None,
            }
    return {"meta": meta}


def _steps(positions: Float64) -> Iterator[tuple[Indices, float]]:
    """Ways to count each position in steps from the lowest, with the step; the coarsest first.

    Small gaps may be a stage's jitter about one line, or true steps beside a wide hole.
    """
    if not np.isfinite(positions).all():
        return
    distinct = np.unique(positions)
    if len(distinct) == 1:
        yield np.zeros(len(positions), np.intp), 0.0
        return
    gaps = distinct[1:] - distinct[:-1]
    for jitter in gaps.max() * OFF_GRID, 0:
        lines = distinct[np.append(True, gaps > jitter)]
        spacings = lines[1:] - lines[:-1]
        if spacings.sum() > spacings.min() * SPARSEST * len(positions):
            continue
        step = spacings.sum() / np.rint(spacings / spacings.min()).sum()
        steps = (positions - lines[0]) / step
        if np.abs(steps - (whole := np.rint(steps))).max() <= OFF_GRID:
            yield whole.astype(np.intp), float(step)
