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
from benchmarks.limits import Figure, limits, print_figures, within
from benchmarks.timing import best_times, rate
from spectide.acquisition.simulator.agilent import Mosaic
from spectide.acquisition.simulator.phantom import Slide
from spectide.stream.notices import Subscriber
from spectide.stream.workers.processes import default_workers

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


def linked_mosaic(folder: Path, slide: Slide, tiles: int) -> Mosaic:
    mosaic = Mosaic(folder, "slide", slide.axis, 1, 1, slide.side)
    mosaic.write_header()
    for index in range(tiles):
        if index < DISTINCT:
            tile = slide.tile(index % slide.tiles_x, index // slide.tiles_x)
            with mosaic.write_tile(index, 0, tile).open("r+b") as written:
                os.fsync(written.fileno())
        else:
            original = mosaic.tile_path(index % DISTINCT, 0)
            mosaic.tile_path(index % ACROSS, index // ACROSS).hardlink_to(original)
    return mosaic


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
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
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
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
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


def figures(tiles: int = 4040, live_tiles: int = 300, side: int = 128) -> Iterator[Figure]:
    slide = Slide(seed=11, tiles_x=2, tiles_y=2, side=side, points=1506)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        model = root / "model.onnx"
        training = slide.training_spectra(patients=8, each=500)
        spectide.train(training, RECIPE, group=None, validate=False).save(model)
        stored = linked_mosaic(root / "stored", slide, tiles)
        first, live = stored.tile_path(0, 0), Mosaic(root / "new", "slide", slide.axis, 1, 1, side)

        bare = bare_rate(model, slide.axis, first)
        ours, memory = sustained(stored, model, root / "batch")
        bare = (bare + bare_rate(model, slide.axis, first)) / 2
        live.write_header()
        with watching(live.folder, model, root / "live") as ready:
            delay = np.percentile(latencies(live, first, root / "live", live_tiles), 99)
        read = 4 * len(spectide.load_model(model).bands)
    helped, python = best_times(
        lambda: subprocess.run([*COMMAND, "--help"], capture_output=True),
        lambda: subprocess.run([sys.executable, "-c", ""]),
    )

    workers, pixels = default_workers(), tiles * side**2
    yield Figure(
        f"Files to committed results, {workers} workers",
        f"the bare model, {rate(bare)}",
        rate(ours),
        f"{ours / bare:.0%}",
        "70%",
        ours >= 0.7 * bare,
        workers / ours / limits().seconds(read),
    )
    least = limits().seconds(read * side**2) + limits().flush_seconds
    yield within(
        f"A tile's last byte to committed, 99th percentile of {live_tiles}", delay, 0.1, least
    )
    work = f"Memory of all processes, {pixels:,} pixels"
    yield Figure(work, "", f"{memory / 1e6:,.0f} MB", "", "1,500 MB", memory < 1.5e9, None)
    yield within("`--help`", helped, 0.3, python)
    yield within("`watch` ready", ready, 2, python)


def main() -> None:
    print_figures(figures())


if __name__ == "__main__":
    main()
