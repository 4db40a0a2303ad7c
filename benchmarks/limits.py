"""What this machine can do at best, and a table that holds each target against it."""

import os
import tempfile
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_times, duration, print_header, print_row


class Limits(NamedTuple):
    """Of one core."""

    bytes_a_second: float
    products_a_second: float  # float32 multiply-adds
    flush_seconds: float

    def seconds(self, read: float = 0, products: float = 0) -> float:
        """The least time for both, if they overlapped perfectly."""
        return max(read / self.bytes_a_second, products / self.products_a_second)

    def __str__(self) -> str:
        return (
            f"One core reads memory at {self.bytes_a_second / 1e9:.1f} GB/s and runs sgemm at "
            f"{2 * self.products_a_second / 1e9:.0f} GFLOP/s. A small append with fsync takes "
            f"{1e3 * self.flush_seconds:.2f} ms."
        )


@cache
def limits() -> Limits:
    large, square = np.ones(1 << 26, np.float32), np.ones((1536, 1536), np.float32)
    with threadpool_limits(1), tempfile.TemporaryFile(buffering=0) as file:
        reading, multiplying, flushing = best_times(
            lambda: large @ large,
            lambda: square @ square,
            lambda: (file.write(b"x" * 100), os.fsync(file.fileno())),
        )
    return Limits(large.nbytes / reading, len(square) ** 3 / multiplying, flushing)


class Figure(NamedTuple):
    work: str
    peer: str
    ours: str
    ratio: str
    target: str
    met: bool
    over_limit: float | None  # our time over the least that the machine allows
    same_answers: str = ""


def within(work: str, seconds: float, target: float, least: float) -> Figure:
    return Figure(
        work, "", duration(seconds), "", duration(target), seconds <= target, seconds / least
    )


def print_figures(figures: Iterable[Figure]) -> None:
    figures = list(figures)  # the commands that they run have their own say meanwhile
    print(f"\n{limits()}\n")
    print_header("Work", "Peer", "Spectide", "Ratio", "Target", "Over the limit", "Same answers")
    for work, peer, ours, ratio, target, met, over_limit, same_answers in figures:
        aim = target if met else f"{target}, **missed**"
        distance = f"{over_limit:.1f}×" if over_limit else ""
        print_row(work, peer, ours, ratio, aim, distance, same_answers)
