"""From simulated tiles on disk to committed results, through the real commands.

The tiles are hard links to a few files, so they come from the page cache, as fresh ones do.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import spectide
from benchmarks.timing import best_times, rate
from spectide.acquisition.simulator.agilent import Mosaic
from spectide.acquisition.simulator.phantom import Slide
from spectide.stream.notices import Subscriber
from spectide.stream.processes import default_workers

COMMAND = [sys.executable, "-m", "spectide"]
DISTINCT, ACROSS = 4, 20
RECIPE = {
    "steps": [
        {"step": "cut", "ranges": [[950, 1803]]},
        {"step": "emsc"},
        {"step": "savgol", "window": 15},
        {"step": "normalise", "by": "peak", "at": 1650},
        {"step": "pca", "components": 10},
    ],
    "classifier": {"name": "lda"},
}


def _bare_rate(model: Path, axis: np.ndarray, tile: Path, together) -> float:
    binding = spectide.load_model(model, threads=1).bind(axis, "absorbance")
    planes = np.fromfile(tile, "<f4", offset=1020).reshape(len(axis), -1)[binding.bands].copy()
    with threadpool_limits(1):
        binding.predict(planes.T)
        together.wait()
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < 2:
            count += len(binding.predict(planes.T))
        return count / (time.perf_counter() - start)


def bare_rate(model: Path, axis: np.ndarray, tile: Path) -> float:
    """The model alone on a tile in memory, in as many processes as a run has workers."""
    spawn, workers = multiprocessing.get_context("spawn"), default_workers()
    with spawn.Manager() as manager, ProcessPoolExecutor(workers, spawn) as pool:
        together = manager.Barrier(workers)
        jobs = [pool.submit(_bare_rate, model, axis, tile, together) for _ in range(workers)]
        return sum(job.result() for job in jobs)


def sustained(mosaic: Mosaic, model: Path, run: Path) -> tuple[float, int]:
    """Spectra a second once every worker is going, and the peak memory of all processes."""
    command = [*COMMAND, "classify", mosaic.folder, "-m", model, "-o", run]
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children()]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.25)
    assert process.returncode == 0
    times = spectide.open_run(run).sources().committed.sort_values()
    times = times.iloc[len(times) // 5 :]
    seconds = (times.iloc[-1] - times.iloc[0]).total_seconds()
    return (len(times) - 1) * mosaic.side**2 / seconds, peak


@contextmanager
def watching(folder: Path, model: Path, run: Path) -> Iterator[float]:
    """Yields the seconds until every worker was ready."""
    start = time.perf_counter()
    command = [*COMMAND, "watch", folder, "-m", model, "-o", run, "--headless"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"Watching")
            yield time.perf_counter() - start
        finally:
            process.kill()


def latencies(mosaic: Mosaic, tile: Path, run: Path, count: int) -> np.ndarray:
    """One file takes each tile's name in turn, and has its last band written under that name."""
    band, waits = 4 * mosaic.side**2, np.random.default_rng(0).uniform(0.03, 0.06, count)
    last_band, closed = tile.read_bytes()[-band:], {}
    with Subscriber(run) as notices:
        for index, wait in enumerate(waits):
            os.truncate(tile, mosaic.tile_bytes - band)
            tile = tile.rename(mosaic.tile_path(index % ACROSS, index // ACROSS))
            time.sleep(wait)
            with tile.open("ab") as file:
                file.write(last_band)
            closed[tile.name] = time.time()
            while (notice := notices.receive(10)).blocks <= index:
                assert not notice.finished
    sources = spectide.open_run(run).sources()
    return np.array(
        [row.committed.timestamp() - closed[row.source] for row in sources.itertuples()]
    )


def main(tiles: int = 4040, live_tiles: int = 300, side: int = 128) -> None:
    slide = Slide(seed=11, tiles_x=2, tiles_y=2, side=side, points=1506)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        model = root / "model.onnx"
        training = slide.training_spectra(patients=8, each=500)
        spectide.train(training, RECIPE, group=None, validate=False).save(model)
        stored, live = (Mosaic(root / name, "slide", slide.axis, 1, 1, side) for name in "ab")
        stored.write_header()
        files = [stored.write_tile(x, 0, slide.tile(*divmod(x, 2))) for x in range(DISTINCT)]
        for index in range(DISTINCT, tiles):
            stored.tile_path(index % ACROSS, index // ACROSS).hardlink_to(files[index % DISTINCT])
        for file in files:
            with file.open("r+b") as written:
                os.fsync(written.fileno())

        bare = bare_rate(model, slide.axis, files[0])
        ours, memory = sustained(stored, model, root / "batch")
        live.write_header()
        with watching(live.folder, model, root / "live") as ready:
            delays = 1000 * latencies(live, files[0], root / "live", live_tiles)
    (helped,) = best_times(lambda: subprocess.run([*COMMAND, "--help"], capture_output=True))

    print(f"Simulated tiles of {side} × {side} × {slide.points}, {default_workers()} workers.\n")
    print("| End to end | Measured | Target |\n|---|---|---|")
    print(
        f"| Files to committed results | {rate(ours)} spectra/s, {ours / bare:.0%} of the bare "
        f"model's {rate(bare)} | 70% |\n"
        f"| Last byte to committed, {live_tiles} tiles | median {np.median(delays):.0f} ms, "
        f"99th percentile {np.percentile(delays, 99):.0f} ms | 100 ms |\n"
        f"| Memory of all processes, {tiles * side**2:,} pixels | {memory / 1e6:,.0f} MB "
        "| 1,500 MB |\n"
        f"| `--help` | {helped:.2f} s | 0.3 s |\n"
        f"| `watch` ready | {ready:.2f} s | 2 s |"
    )


if __name__ == "__main__":
    main()
