"""Every export, report and viewer action, on runs of one spectrum, one tile and a mosaic.

Each is timed once, as a user first meets it. Viewer times are the server's, without drawing.
"""

import io
import json
import subprocess
import tempfile
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import numpy as np

import spectide
from benchmarks.recipes import write_table
from benchmarks.stream import COMMAND, linked_mosaic
from benchmarks.timing import duration, print_header, print_row
from spectide.acquisition.simulator.phantom import Slide
from spectide.app.exports.exporting import FORMATS, export_run
from spectide.app.viewer.launch import viewer
from spectide.app.viewer.lookups import TILE

Times = Iterator[tuple[str, float]]
SEED, MOSAIC_TILES = 2028, 400


def _timed(name: str, work: Callable[[], object]) -> tuple[str, float]:
    start = time.perf_counter()
    work()
    return name, time.perf_counter() - start


def _command(*arguments: object) -> Callable[[], object]:
    return partial(subprocess.run, [*COMMAND, *arguments], check=True, capture_output=True)


def _exports(run: Path) -> Times:
    yield _timed("`open_run().results()`", lambda: spectide.open_run(run).results())
    for name, form in FORMATS.items():
        if form.table or name == "html" or spectide.open_run(run).pictures:
            with tempfile.TemporaryDirectory() as folder:
                first, second = (Path(folder, stem + form.endings[0]) for stem in "ab")
                yield _timed(f"Export {name}, Python", partial(export_run, run, first))
                yield _timed(f"Export {name}, command", _command("export", run, "-o", second))


def _viewer(run: Path) -> Times:
    start = time.perf_counter()
    with redirect_stdout(io.StringIO()), viewer(run, browser=False) as url:

        def get(route: str, **query: object) -> bytes:
            with urlopen(f"{url}{route}?{urlencode(query)}") as answer:
                return answer.read()

        def post(route: str, **body: object) -> Any:
            headers = {"Content-Type": "application/json", "Origin": url.rsplit("/", 2)[0]}
            try:
                with urlopen(Request(url + route, json.dumps(body).encode(), headers)) as answer:
                    return json.load(answer)
            except HTTPError as error:
                raise SystemExit(f"{route}: {error.read().decode()}") from error

        get("state")
        yield "Viewer: start", time.perf_counter() - start
        yield _timed("Viewer: page of the table", partial(get, "page"))
        for picture in spectide.open_run(run).pictures:
            yield from _looking(partial(get, picture=picture.key), picture)
            yield from _teaching(get, post, picture)


def _looking(get: Callable[..., bytes], picture: Any) -> Times:
    whole = int(np.ceil(np.log2(max(picture.rows, picture.cols, TILE) / TILE)))
    for zoom, level in ("full size", 0), ("whole map", whole):
        at = partial(get, level=level, row=0, col=0)
        for layer in "class", "confidence", "status", "probability":
            yield _timed(f"Viewer: {layer}, {zoom}", partial(at, "tile", layer=layer, of="stroma"))
        yield _timed(f"Viewer: band ratio, {zoom}", partial(at, "image", band="1080", over="1650"))
    yield _timed("Viewer: a band's scale", partial(get, "scale", band="1240"))
    for route in "pixel", "spectrum":
        yield _timed(f"Viewer: click, {route}", partial(get, route, row=30, col=30))


def _teaching(get: Callable[..., bytes], post: Callable[..., Any], picture: Any) -> Times:
    on, square = partial(post, picture=picture.key), np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    eighth = min(picture.rows, 128) // 8
    for label, row in ("a", 4), ("b", 5):
        polygons = [[(eighth * np.add(square, (col, row))).tolist()] for col in (3, 4, 5)]
        drawn = _timed("Viewer: draw", partial(on, "regions/add", label=label, polygons=polygons))
    yield drawn
    yield _timed("Viewer: rename", partial(post, "regions/rename", old="b", new="c"))
    content = b64encode(get("regions.geojson", picture=picture.key)).decode()
    yield _timed("Viewer: train, with the trainer's start", partial(post, "train"))
    yield _timed("Viewer: import regions", partial(on, "regions/upload", content=content))
    trained = json.loads(get("workbench"))["made"][-1]["digest"]
    for method in "k-means", "hca", "fuzzy":
        yield _timed(f"Viewer: {method}", partial(on, "clusters", method=method, clusters=6))
    yield _timed("Viewer: apply a model", partial(post, "apply", digest=trained))


def main(tiles: int = MOSAIC_TILES) -> None:
    small = Slide(seed=SEED, tiles_x=1, tiles_y=1, side=64, points=1506)
    large = Slide(seed=SEED, tiles_x=2, tiles_y=2, side=128, points=1506)
    training = large.training_spectra(patients=8, each=250)
    with tempfile.TemporaryDirectory() as scratch:
        root, model = Path(scratch), Path(scratch, "model.onnx")
        table = write_table(training, root / "training.csv")
        train = _command(
            "train", table, "--recipe", "tissue-pca-lda", "-o", model, "--group", "patient"
        )
        name, seconds = _timed(f"`train` on {len(training):,} spectra, with its report", train)
        print(f"{name}: {duration(seconds)}\n")

        inputs = {
            "One spectrum": write_table(training[:1], root / "one.csv"),
            "64 × 64": linked_mosaic(root / "tile", small, 1).folder,
            f"{tiles * 128**2:,} pixels": linked_mosaic(root / "mosaic", large, tiles).folder,
        }
        columns = []
        for number, data in enumerate(inputs.values()):
            run = root / f"run{number}"
            classified = _timed("`classify`", _command("classify", data, "-m", model, "-o", run))
            columns.append(dict([classified, *_exports(run), *_viewer(run)]))
    print_header("Work", *inputs)
    for name in columns[-1]:
        print_row(name, *(duration(times[name]) if name in times else "" for times in columns))


if __name__ == "__main__":
    main()
