"""The order in which the stage visits points."""

import numpy as np

Point = tuple[int, int]  # row and col


def serpentine(rows: range | list[int], cols: range | list[int]) -> list[Point]:
    return [(row, col) for at, row in enumerate(rows) for col in cols[:: -1 if at % 2 else 1]]


def coarse_grid(shape: tuple[int, int], coarse: int) -> list[Point]:
    """With the last row and column, so that every other pixel lies between measured ones."""
    rows, cols = (sorted({*range(0, count, coarse), count - 1}) for count in shape)
    return serpentine(rows, cols)


def short_path(points: list[Point], start: Point) -> list[Point]:
    """Always on to the nearest point that is left, which follows borders along their length."""
    rows, cols = np.reshape(points, (-1, 2)).T.copy()
    path, (row, col) = [], start
    for left in range(len(points), 0, -1):
        at = np.argmin((rows[:left] - row) ** 2 + (cols[:left] - col) ** 2)
        row, col = int(rows[at]), int(cols[at])
        path.append((row, col))
        rows[at], cols[at] = rows[left - 1], cols[left - 1]
    return path
