"""Simulator, pipeline and viewer together, and how well the result agrees with the truth."""

from __future__ import annotations

import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...acquisition.simulator.folder import MODEL, TRUTH
from ...acquisition.simulator.microscope import TILES
from ...acquisition.simulator.phantom import Slide
from .slide_process import MicroscopeProcess

if TYPE_CHECKING:
    from ..runs.pipeline import Outcome, Settings

# What is not tissue, what to call it, and the statuses that are right for it.
OTHER_CONTENTS = {
    "substrate": ("bare substrate is empty", ["empty"]),
    "foreign": ("the foreign fleck is novel", ["novel"]),
    "dead": ("dead pixels have no label", ["empty", "novel", "failed"]),
}


def run_slide_demo(slide: Slide, output: Path | None, speed: float, settings: Settings) -> Outcome:
    run = (output or Path(tempfile.mkdtemp(prefix="spectide-demo-"), "run")).resolve()
    folder = run.parent / f"{run.name}-slide"
    with ExitStack() as stack:
        unless_begun = stack.enter_context(ExitStack())
        if output is None:
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            unless_begun.callback(shutil.rmtree, run.parent, ignore_errors=True)
        elif not folder.exists():
            unless_begun.callback(shutil.rmtree, folder, ignore_errors=True)
        microscope = stack.enter_context(MicroscopeProcess(folder, slide, speed))
        print("Preparing a slide, and a model trained on other simulated patients.", flush=True)
        from ..runs.pipeline import Hooks, watch_folder  # while the simulator trains

        def begin() -> None:
            unless_begun.pop_all()
            microscope.scan()

        def report(outcome: Outcome) -> None:
            unless_begun.pop_all()
            if microscope.has_ended():
                microscope.expect_success()
            for line in agreement(run, folder / TRUTH):
                print(line)
            if output is None:
                print("Without -o, the demo cannot be resumed: its tiles are deleted on exit.")
            print(f'See the map again with: spectide view "{run}"', flush=True)

        microscope.expect_success()
        return watch_folder(
            folder / TILES,
            folder / MODEL,
            run,
            settings,
            Hooks(ready=begin, done=report),
            finished=microscope.has_ended,
        )


def agreement(run: Path, truth_file: Path) -> list[str]:
    """Sentences on the pixels that were measured. Tissue without a label counts as wrong."""
    import pandas as pd

    from ...stream.run import open_run

    types = {"row": "int32", "col": "int32", "content": "category"}
    truth = pd.read_csv(truth_file, usecols=list(types), dtype=types)
    picture = np.zeros((truth["row"].max() + 1, truth["col"].max() + 1), np.int8)
    picture[truth["row"], truth["col"]] = truth["content"].cat.codes
    names = truth["content"].cat.categories.to_numpy()
    seen: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for chunk in open_run(run).chunks():
        chunk = chunk[chunk["status"] != "missing"]
        if chunk.empty:
            continue
        content = names[picture[chunk["row"], chunk["col"]]]
        tissue = ~np.isin(content, list(OTHER_CONTENTS))
        seen["tissue"] += int(tissue.sum())
        right["tissue"] += int((chunk["label"].to_numpy() == content).sum())
        for name, (_, statuses) in OTHER_CONTENTS.items():
            seen[name] += int((content == name).sum())
            right[name] += int(chunk["status"][content == name].isin(statuses).sum())
    claims = {"tissue": "tissue has the right label"}
    claims |= {name: claim for name, (claim, _) in OTHER_CONTENTS.items()}
    lines = [
        f"  {right[name] / seen[name]:6.1%} of {claim} ({seen[name]:,} pixels)"
        for name, claim in claims.items()
        if seen[name]
    ]
    return ["Agreement with the simulated truth:", *lines] if lines else []
