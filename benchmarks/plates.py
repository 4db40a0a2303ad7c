"""The time from a well's file to its committed verdict."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.limits import Figure, limits, print_figures, within
from spectide import open_run
from spectide.app.simulations.plates import simulated_plates

SPEED = 250  # times real time: a well every 60 ms or so


def figures(wells: int = 384) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(prefix="spectide-plates-") as scratch:
        folder = Path(scratch, "run")
        with simulated_plates(Path(scratch, "rig"), 1, wells=wells, speed=SPEED) as simulation:  # type: ignore[arg-type]
            command = [sys.executable, "-m", "spectide", "run", simulation.rig, "-o", folder]
            subprocess.run(
                [*command, "--headless"], stdin=subprocess.DEVNULL, capture_output=True, check=True
            )
        run = open_run(folder)
        sources = run.sources(history=True)
        # At this speed the first wells come before the workers have started, unlike a real rig's.
        started = sources["committed"].min()
        sources = sources[sources["written"] > started]
    if sources.empty:
        sys.exit("The plate ended before the workers had started. Use more wells.")
    seconds = np.percentile((sources["committed"] - sources["written"]).dt.total_seconds(), 99)
    work = f"A well's file to its verdict, 99th percentile of {len(sources)}"
    yield within(work, seconds, 0.05, limits().flush_seconds)


def main(wells: int = 384) -> None:
    print_figures(figures(wells))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
