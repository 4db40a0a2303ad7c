"""python -m benchmarks.faults_soak: memory and handles of one `watch`, over many small slides.

Finished slides are moved out of the watched folder, unless `--keep` is given. Linux only.
"""

import argparse
import shutil
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from spectide import open_run
from spectide.stream.journal.reader import JournalReader

from .faults_processes import Command, require, wait_until
from .faults_slides import measured_slide
from .faults_trial import WORKER

TILES, AHEAD, SAMPLES = 100, 5, 10  # of a slide; slides that wait at most; lines printed
MOST_GROWTH_MIB, MOST_MORE_HANDLES = 5, 2  # over the second half


def soak(folder: Path, blocks: int, keep: bool) -> np.ndarray:
    """Rows of blocks, then MiB and handles of the coordinator and of its worker."""
    slide = measured_slide(folder / "slide", 10, TILES // 10)
    watched, run, slides = folder / "watched", folder / "run", blocks // TILES
    watched.mkdir()
    options = ["-m", slide.model, "-o", run, "--headless", "--workers", 1]
    files, samples = sorted(slide.tiles.iterdir()), []  # the header first
    with closing(Command("watch", watched, *options)) as command:
        wait_until(lambda: command.said("Watching"), "the run starts")
        processes = [command.process, *command.helpers(WORKER)]
        with JournalReader(run) as reader:
            done = _Done(reader)
            for number in range(1, slides + 1):
                (watched / str(number)).mkdir()
                for path in files:  # with new dates, or they would be the same files, moved
                    shutil.copy(path, watched / str(number))
                sampled = number % (slides // SAMPLES) == 0
                done.wait_for(number if sampled else number - AHEAD)
                if number > AHEAD and not keep:
                    shutil.rmtree(watched / str(number - AHEAD))
                if sampled:
                    samples.append([TILES * number, *(x for p in processes for x in _usage(p))])
                    print(*(f"{figure:12,.0f}" for figure in samples[-1]), flush=True)
        command.press_ctrl_c()
        require(command.ended() == 0, "the run ends with status 0")
    each = slide.results["status"].value_counts()
    counts = {status: count for status, count in open_run(run).counts().items() if count}
    require(counts == (each * slides).to_dict(), "each slide has the counts of an undisturbed run")
    return np.array(samples)


class _Done:
    """Slide by slide, since tiles are not read in the order they are written."""

    def __init__(self, reader: JournalReader) -> None:
        self._reader, self._change, self._slides = reader, 0, 0
        self._tiles: defaultdict[int, set[str]] = defaultdict(set)

    def wait_for(self, slides: int) -> None:
        while self._slides < slides:
            self._slides += 1
            wait_until(self._is_whole, f"every tile of slide {self._slides} is classified")
            del self._tiles[self._slides]

    def _is_whole(self) -> bool:
        for entry in self._reader.changed_since(self._change):
            self._change = entry.change
            if entry.outcome == "classified":
                self._tiles[int(entry.source.partition("/")[0])].add(entry.source)
        return len(self._tiles[self._slides]) == TILES


def _usage(process: psutil.Process) -> tuple[float, int]:
    return process.memory_info().rss / 2**20, process.num_fds()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=100_000)
    parser.add_argument("--keep", action="store_true")
    given = parser.parse_args()
    print(*(f"{name:>12}" for name in ("blocks", "run, MiB", "handles", "worker, MiB", "handles")))
    with tempfile.TemporaryDirectory(prefix="spectide-soak-") as scratch:
        found = soak(Path(scratch), given.blocks, given.keep)
    growth = found[-1] - found[SAMPLES // 2 - 1]
    print(
        f"In the second half, the run grew by {growth[1] * 2**20 / growth[0]:,.0f} bytes a block."
    )
    memory = growth[3] if given.keep else growth[1::2].max()
    is_flat = memory <= MOST_GROWTH_MIB and growth[2::2].max() <= MOST_MORE_HANDLES
    print("All checks hold." if is_flat else "FAILED: memory or handles grew.")
    sys.exit(not is_flat)
