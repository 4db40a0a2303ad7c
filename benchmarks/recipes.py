"""Every named recipe and every step, from Python, the command line and the stream.

All get the simulator's tissue, on a seed of their own. Raman and MR recipes get it under those
names, on 1,000 points.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import spectide
from benchmarks.stream import COMMAND, linked_mosaic, sustained
from benchmarks.timing import best_times, duration, print_header, print_row, rate
from spectide.acquisition.simulator.phantom import Slide
from spectide.models.recipe import load_recipe
from spectide.models.recipes.names import named_recipes
from spectide.models.steps.catalogue import STEPS
from spectide.testing import BloodPlates

SLIDE = Slide(seed=2027, tiles_x=2, tiles_y=2, side=128, points=1506)
TILE, LARGE, MOSAIC_TILES = 64 * 64, 4 * 128 * 128, 100
SETTINGS = {"bands": {"at": [1080, 1240, 1650]}}
CUT = {"step": "cut", "ranges": [[950, 1803]]}


def _dressed(name: str, spectra: spectide.Spectra) -> spectide.Spectra:
    values, axis = spectra.values[:, :1000], spectra.axis[:1000]
    if name.startswith("raman"):
        return spectide.Spectra(1000 * values, axis, spectra.meta, "intensity")
    if name.startswith("mrs"):
        return spectide.Spectra(values, axis / 300, spectra.meta, "intensity", unit="ppm")
    return spectra


def _trained(name: str, training: spectide.Spectra) -> tuple[spectide.Model, float]:
    recipe = load_recipe(name).with_budget(20) if name == "auto" else name
    start = time.perf_counter()
    model = spectide.train(training, recipe, group="patient", validate=False)
    return model, time.perf_counter() - start


def _from_python(model: spectide.Model, new: spectide.Spectra, counts: list[int]) -> Iterator[str]:
    """One spectrum's time, then for each count the rates in planes and in rows."""
    yield duration(*best_times(partial(model.predict, new[:1])))
    for count in counts:
        part = new.values[:count]
        layouts = [
            spectide.Spectra(layout(part), new.axis, kind=new.kind, unit=new.unit)
            for layout in (np.asfortranarray, np.ascontiguousarray)
        ]
        times = best_times(*(partial(model.predict, spectra) for spectra in layouts), rounds=3)
        yield " / ".join(rate(len(part) / seconds) for seconds in times)


def _classify(model: Path, data: Path, *options: str) -> str:
    def command() -> None:
        with tempfile.TemporaryDirectory() as run:
            arguments = ["classify", data, "-m", model, "-o", run, *options]
            subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)

    return duration(*best_times(command, rounds=1))


def write_table(spectra: spectide.Spectra, path: Path) -> Path:
    columns = [f"{point:.4f} {spectra.unit}" for point in spectra.axis]
    table = spectra.meta.join(pd.DataFrame(spectra.values, columns=columns))
    table.to_csv(path, index=False, float_format="%.5g")
    return path


def _recipes(names: list[str], training: spectide.Spectra, new: spectide.Spectra) -> None:
    print_header(
        *("Recipe", "Train", "One spectrum", "64 × 64", f"{LARGE:,}"),
        *("`classify` one", "`classify` 64 × 64", "Stream"),
    )
    with tempfile.TemporaryDirectory() as scratch:
        root, file = Path(scratch), Path(scratch, "model.onnx")
        tile = linked_mosaic(root / "tile", replace(SLIDE, side=64), 1)
        mosaic = linked_mosaic(root / "mosaic", SLIDE, MOSAIC_TILES)
        for name in names:
            if name.startswith("blood"):
                learnt = BloodPlates(seed=SLIDE.seed).training_spectra()
                given, counts = learnt[np.arange(TILE) % len(learnt)], [TILE]
            else:
                learnt, given, counts = _dressed(name, training), _dressed(name, new), [TILE, LARGE]
            model, seconds = _trained(name, learnt)
            model.save(file)
            cells = [*_from_python(model, given, counts), ""][:3]
            one = write_table(given[:1], root / "one.csv")
            cells.append(_classify(file, one, "--kind", given.kind))
            if given is new:
                streamed = sustained(mosaic, file, root / name)[0]
                cells += [_classify(file, tile.folder), rate(streamed)]
            else:  # an Agilent mosaic holds none of these
                table = write_table(given[:TILE], root / "tile.csv")
                cells += [_classify(file, table, "--kind", given.kind), ""]
            print_row(name, duration(seconds), *cells)


def _steps(names: list[str], training: spectide.Spectra, new: spectide.Spectra) -> None:
    print_header("Step, with PCA-LDA", "One spectrum", "64 × 64", f"{LARGE:,}")
    for name in names:
        slow, reduces = name == "me-emsc", STEPS[name].reduces or name == "bands"
        steps = [CUT, {"step": name, **SETTINGS.get(name, {})}, *([] if reduces else ["pca"])]
        recipe = {"steps": steps, "classifier": "lda"}
        model = spectide.train(training[:: 10 if slow else 1], recipe, group=None, validate=False)
        print_row(name, *_from_python(model, new, [64, 64] if slow else [TILE, LARGE]))


def main(*only: str) -> None:
    warnings.simplefilter("ignore")  # a recipe on data that are not its own has much to say
    training = SLIDE.training_spectra(patients=8, each=250)
    planes = [SLIDE.tile(x, y).reshape(SLIDE.points, -1) for y, x in np.ndindex(2, 2)]
    new = spectide.Spectra(np.hstack(planes).T, SLIDE.axis)
    print(f"Trained on {len(training):,} spectra. Rates are spectra/s on all cores, of data")
    print("in planes / in rows. The commands' times include their start.\n")
    _recipes([name for name in named_recipes() if name in (only or [name])], training, new)
    print()
    _steps([name for name in STEPS if name in (only or [name])], training, new)


if __name__ == "__main__":
    main(*sys.argv[1:])
