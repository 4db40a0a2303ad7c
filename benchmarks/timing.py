"""Timing two things against each other on a machine whose speed drifts."""

from collections.abc import Callable
from time import perf_counter


def best_times(*works: Callable[[], object], rounds: int = 7) -> list[float]:
    """Each one's shortest time in seconds. They take turns, so that a slow spell hits all."""
    best = [float("inf")] * len(works)
    for _ in range(rounds):
        for index, work in enumerate(works):
            start = perf_counter()
            work()
            best[index] = min(best[index], perf_counter() - start)
    return best


def rate(per_second: float) -> str:
    for size, suffix in (1e6, "M"), (1e3, "k"):
        if per_second >= size:
            return f"{per_second / size:.3g}{suffix}"
    return f"{per_second:.3g}"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
