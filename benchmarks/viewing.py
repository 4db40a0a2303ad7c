"""A large synthetic run's journal, viewer and exports, and the workbench on a simulated slide."""

import multiprocessing
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.limits import Figure, limits, within
from spectide import load_model, open_run
from spectide.acquisition.simulator.agilent import Mosaic
from spectide.acquisition.simulator.phantom import Slide
from spectide.app.exports.exporting import export_run
from spectide.app.runs.pipeline import Settings, watch_folder
from spectide.app.viewer.launch import viewer
from spectide.models.colours import PALETTE
from spectide.stream.journal.records import Answer
from spectide.stream.journal.writer import Journal
from spectide.stream.notices import Notice, Publisher
from spectide.stream.regions import Region, save_regions
from tests.live_slide import DRAWN, deepest, truth_of, watched
from tests.stream.journals import started, tile

SIDE = 128
# When the page last finished drawing with no tile outstanding.
STOPWATCH = """() => {
  const canvas = document.querySelector("#map canvas");
  new MutationObserver(() => { if (canvas.ariaBusy === "false") window.drawn ??= Date.now(); })
    .observe(canvas, { attributeFilter: ["aria-busy"] });
}"""


def _tile(row: int, col: int, revision: str = "1") -> Answer:
    y, x = np.ogrid[row * SIDE : (row + 1) * SIDE, col * SIDE : (col + 1) * SIDE]
    labels = (np.sin(x / 700) + np.cos(y / 500) + 0.2 * np.sin(x / 20) + 2.2) // 1.11 - 1
    confidence = np.random.default_rng([row, col]).uniform(0.72, 1, labels.shape)
    return tile(labels, row * SIDE, col * SIDE, revision=revision, confidence=confidence)


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def _spread(seconds: list[float]) -> str:
    return "median {:.1f} ms, 99th percentile {:.1f} ms".format(
        *1e3 * np.percentile(seconds, [50, 99])
    )


def _fill(journal: Journal, tiles: int) -> list[float]:
    return [_seconds(journal.commit, [_tile(*at)]) for at in np.ndindex(tiles, tiles)]


def _view(journal: Journal, tiles: int, updates: int) -> None:
    with sync_playwright() as playwright, Publisher(journal.folder) as publisher:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, start = browser.new_page(), time.time()
        with viewer(journal.folder, browser=False) as url:
            page.goto(url)
            # Playwright's own waiting looks only twice a second by then.
            seconds = _until(page, 'document.getElementById("scale")?.checkVisibility()') - start
            print(f"| Viewer started to whole map drawn | {seconds:.2f} s |")
            page.evaluate(STOPWATCH)
            delays = []
            for number in range(updates):
                answer = _tile(*divmod(number * 37 % tiles**2, tiles), revision=f"r{number}")
                page.evaluate("window.drawn = null")
                start = time.time()
                journal.commit([answer])
                publisher.publish(Notice(blocks=number + 1))
                page.wait_for_timeout(50)
                while (drawn := page.evaluate("window.drawn")) is None:
                    page.wait_for_timeout(50)
                delays.append(drawn / 1e3 - start)
            print(f"| Commit begun to tile drawn | {_spread(delays)} |")
            print(f"| Viewer's memory | {_viewer_memory():.0f} MB |")


def _until(page: Page, condition: str) -> float:
    """When the condition first held with the map drawn, in seconds since the epoch."""
    script = f"""() => new Promise(function look(done, fail, tries = 6000) {{
      const text = (id) => document.getElementById(id).textContent;
      if (({condition}) && document.querySelector("{DRAWN}")) done(Date.now() / 1000);
      else if (tries) setTimeout(look, 5, done, fail, tries - 1);
      else fail(new Error(document.body.innerText));
    }})"""
    return float(page.evaluate(script))


def _bands(folder: Path, tiles: int) -> None:
    """The tiles are hard links to one file, so the disk's cache holds them all."""
    slide = Slide(tiles_x=1, tiles_y=1, side=SIDE)
    mosaic = Mosaic(folder / "tiles", "slide", slide.axis, tiles, tiles, SIDE)
    mosaic.header_path.parent.mkdir(parents=True, exist_ok=True)
    mosaic.write_header()
    for x, y in np.ndindex(tiles, tiles):
        if x or y:
            mosaic.tile_path(x, y).hardlink_to(mosaic.tile_path(0, 0))
        else:
            mosaic.write_tile(0, 0, slide.tile(0, 0))
    watch_folder(
        folder / "tiles", None, folder / "run", Settings(headless=True), finished=lambda: True
    )
    with sync_playwright() as playwright, viewer(folder / "run", browser=False) as url:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.time()
        page.goto(url)
        seconds = _until(page, 'document.getElementById("band").value') - start
        print(f"| Page opened to a band of the whole mosaic drawn | {seconds:.2f} s |")
        print(f"| Viewer's memory with a band | {_viewer_memory():.0f} MB |")


def _viewer_memory() -> float:
    def is_viewer(process: psutil.Process) -> bool:
        with suppress(psutil.NoSuchProcess):
            return "viewer" in " ".join(process.cmdline())
        return False

    return next(filter(is_viewer, psutil.Process().children())).memory_info().rss / 1e6


def figures(across: int = 6, pixels: int = 20_000) -> Iterator[Figure]:
    """Half of the slide is measured with no model, and the rest after training."""
    slide = Slide(tiles_x=across, tiles_y=4, side=SIDE)
    with tempfile.TemporaryDirectory() as folder:
        yield from _workbench(Path(folder), slide, pixels)


def _workbench(folder: Path, slide: Slide, pixels: int) -> Iterator[Figure]:
    truth, tiles = truth_of(slide), slide.tiles_x * slide.tiles_y
    truth[len(truth) // 2 :] = ""
    with watched(folder, slide) as (url, scan, _), sync_playwright() as playwright:
        for _ in range(tiles // 2):
            next(scan)
        while len(open_run(folder / "run").sources()) < tiles // 2:
            time.sleep(0.1)
        key, turns, regions = open_run(folder / "run").pictures[0].key, np.arange(24) / 24, []
        for name, colour in zip(("stroma", "muscle", "tumour"), PALETTE, strict=False):
            for col, row, _ in deepest(truth == name, 3):
                ring = (
                    col + 1j * row + np.sqrt(1.1 * pixels / 9 / np.pi) * np.exp(2j * np.pi * turns)
                )
                regions.append(
                    Region(key, name, [[np.c_[ring.real, ring.imag].tolist()]], name, colour)
                )
        save_regions(folder / "run", regions)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        page.wait_for_selector("#cluster-key p", state="attached", timeout=120_000)
        start = time.time()
        page.click("#train")
        measured = tiles // 2 * slide.side**2
        counted = '[...document.querySelectorAll("#statuses [title$=pixels]")]'
        total = f'{counted}.reduce((n, c) => n + parseInt(c.title.replaceAll(",", "")), 0)'
        seconds = _until(page, f"{total} === {measured}") - start
        model = load_model(*(folder / "run" / "models").iterdir())
        used = sum(model.card.training.spectra)
        read = limits().seconds(4 * len(model.bands) * SIDE**2)
        work = f"Train on {used:,} drawn pixels, to {measured:,} recoloured"
        yield within(work, seconds, 5, read * (tiles // 2))
        delays = []
        for path in scan:
            measured += slide.side**2
            delays.append(_until(page, f"{total} === {measured}") - path.stat().st_mtime)
        work = f"A tile's last byte to the screen, slowest of {len(delays)}"
        yield within(work, max(delays), 0.2, read + limits().flush_seconds)


def _export(run: Path, output: Path) -> tuple[float, int]:
    """Seconds, and the most memory seen."""
    peak, done = 0, threading.Event()

    def sample() -> None:
        nonlocal peak
        while not done.wait(0.01):
            peak = max(peak, psutil.Process().memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    seconds = _seconds(export_run, run, output)
    done.set()
    return seconds, peak


def main(tiles: int = 64, updates: int = 200) -> None:
    """A mosaic of `tiles` by `tiles`; 64 is 67 million pixels and needs 5 GB of disk."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"| {(tiles * SIDE) ** 2:,} pixels | Result |\n|---|---|")
        with started(folder / "run", tiles * SIDE, tiles * SIDE) as journal:
            print(f"| Commit one tile | {_spread(_fill(journal, tiles))} |")
            _view(journal, tiles, updates)
        _bands(folder / "bands", tiles)
        for output in ("map.png", "map.ome.tif", "map.parquet"):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                seconds, peak = fresh.submit(_export, folder / "run", folder / output).result()
            print(f"| Export {output} | {seconds:.1f} s, {peak / 1e6:.0f} MB |")
        with started(folder / "small") as journal:
            _fill(journal, min(tiles, 8))
        ours = _seconds(export_run, journal.folder, folder / "ours.csv")
        theirs = _seconds(open_run(journal.folder).results().to_csv, folder / "theirs.csv")
        print(f"| Export CSV, beside DataFrame.to_csv | {theirs / ours:.1f} times as fast |")


if __name__ == "__main__":
    main()
