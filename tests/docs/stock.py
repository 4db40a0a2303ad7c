"""The files and devices that the pages name, all simulated."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd

import spectide
from spectide.acquisition.simulator.agilent import write_mosaic
from spectide.acquisition.simulator.phantom import Slide
from spectide.app.runs.pipeline import Hooks, Settings, watch_folder
from spectide.app.simulations.slide import set_up_microscope, slide_recipe
from spectide.stream.regions import Region, save_regions
from spectide.testing import (
    BloodPlates,
    simulated_opus_lab,
    simulated_plates,
    simulated_stage,
)
from tests.blood import blood_model
from tests.docs import terminal
from tests.live_runs import wait_for

SLIDE = Slide(seed=1, tiles_x=2, tiles_y=2, side=16)


def table_of(spectra, **columns):
    values = pd.DataFrame(spectra.values, columns=spectra.axis.round(3))
    return pd.concat([pd.DataFrame(columns), values], axis=1)


class Stock:
    """Makes each thing once, in `store`, when a page first names it."""

    def __init__(self, store):
        self.store = store
        self.study = SLIDE.training_spectra(patients=5, each=40)
        self.slide_model, self.blood_model = store / "slide.onnx", store / "blood.onnx"
        recipe = slide_recipe(SLIDE)
        spectide.train(self.study, recipe, group="patient", validate=False).save(self.slide_model)
        blood_model().save(self.blood_model)
        self.quick_blood_recipe = store / "blood.toml"
        printed = terminal.spectide("recipes", "blood-mrmr-lda")
        self.quick_blood_recipe.write_text(
            re.sub(r"features = .*splits = \d+", "features = 5", printed), encoding="utf-8"
        )
        self.slide_run = cache(self._slide_run)

    def provide(self, page, text, stack, shell):
        """Fills the working folder with whatever `text` names."""
        is_plates = page.name == "plates.md"
        model = self.blood_model if is_plates else self.slide_model
        makers = {
            "model.onnx": lambda path: shutil.copy(model, path),
            "better.onnx": self._better_model,
            "study.csv": self._study,
            "new.csv": lambda path: table_of(self.study[:5]).to_csv(path, index=False),
            "patient.csv": self._patient,
            "spectra.csv": self._transmittance,
            "plate/soil_A5.0": self._well,
            "training/": self._labelled_folder,
            "tiles": self._tiles,
            "archive": self._tiles,
            **dict.fromkeys(["runs/slide-12", "runs/slide-13", "runs/slide-14"], self._run),
            "runs/live": lambda path: self._live_run(path, stack),
            " rig.toml": lambda path: self._rig(path, stack, is_plates),
            "watch plates": lambda _: self._opus_lab(),
            "192.168.1.20:8786": lambda _: self._cluster(stack, shell),
        }
        for name, make in makers.items():
            path = Path(name.strip())
            if name in text and not path.exists() and f"-o {name}" not in text:
                path.parent.mkdir(exist_ok=True)
                make(path)
        if "train runs/" in text:
            for run in Path("runs").iterdir():
                self._draw_regions(run)
        if re.search(r"(spectide|run) demo(?! plate)", text):  # else it trains in a new process
            set_up_microscope(Path("demo-slide"), replace(SLIDE, seed=0))

    def _study(self, path):
        meta = self.study.meta
        table = table_of(self.study, diagnosis=meta["label"], patient=meta["patient"])
        table.to_csv(path, index=False)

    def _better_model(self, path):
        spectide.train(self.study, "tissue-pca-lda", group="patient", validate=False).save(path)

    def _patient(self, path):
        wells = BloodPlates().training_spectra(patients=2)
        wells = wells[(wells.meta["patient"] == wells.meta["patient"][0]).to_numpy()]
        table_of(wells, preparation=wells.meta["preparation"]).to_csv(path, index=False)

    def _transmittance(self, path):
        np.savetxt(path, np.c_[1e4 / self.study.axis, 10 ** -self.study.values[0]], delimiter=",")

    def _well(self, path):
        self._opus_lab()
        shutil.copy(next(Path("plates").rglob("*.0")), path)

    def _labelled_folder(self, path):
        path.mkdir()
        for name, values in zip("ab", self.study.values, strict=False):
            np.savetxt(path / f"{name}.dpt", np.c_[self.study.axis, values], delimiter=",")
        sheet = pd.DataFrame({"file": ["a.dpt", "b.dpt"], "label": ["tumour", "stroma"]})
        sheet.to_excel("labels.xlsx", index=False)

    def _tiles(self, path):
        """Eight rows of one tissue, above eight of another."""
        spectra = self.study
        random = np.random.default_rng(0)
        halves = [
            random.choice(spectra.values[spectra.meta["label"] == label], (8, 32))
            for label in ("tumour", "stroma")
        ]
        write_mosaic(path, np.concatenate(halves), spectra.axis, side=16)

    def _slide_run(self):
        run, tiles = self.store / "run", self.store / "tiles"
        self._tiles(tiles)
        terminal.spectide("classify", tiles, "-m", self.slide_model, "-o", run, "--workers", 1)
        return run

    def _draw_regions(self, run):
        (picture,) = spectide.open_run(run).pictures
        save_regions(
            run,
            [
                Region(picture.key, label, [[[(0, top), (32, top), (32, top + 2), (0, top + 2)]]])
                for label, top in (("tumour", 0), ("stroma", 8))
            ],
        )

    def _run(self, path):
        shutil.copytree(self.slide_run(), path)

    def _live_run(self, path, stack):
        ready, finished = Event(), Event()
        given = Path("tiles"), self.slide_model, path, Settings(headless=True, workers=1)
        watching = stack.enter_context(ThreadPoolExecutor(1)).submit(
            watch_folder, *given, Hooks(ready=ready.set), finished=finished.is_set
        )
        stack.callback(watching.result)
        stack.callback(finished.set)
        wait_for(lambda: ready.is_set() or watching.done())

    def _rig(self, path, stack, is_plates):
        if is_plates:
            devices = simulated_plates("sim", 2, wells=24, model=self.blood_model)
        else:
            devices = simulated_stage("sim", 3, 4, model=self.slide_model)
        rig = stack.enter_context(devices).rig
        for file in rig, *rig.parent.glob("plate-map.csv"), rig.parent / "model.onnx":
            shutil.copy(file, path.parent)

    def _opus_lab(self):
        with simulated_opus_lab("lab", 1, wells=24, model=self.blood_model) as lab:
            lab.written.result()
        shutil.copytree(lab.spectra, "plates")
        shutil.copy(lab.plate_map, ".")

    def _cluster(self, stack, shell):
        from distributed import LocalCluster

        if "192.168.1.20:8786" not in shell.addresses:
            cluster = LocalCluster(
                n_workers=1,
                threads_per_worker=1,
                processes=False,
                protocol="tcp://",
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
            )
            address = stack.enter_context(cluster).scheduler_address
            shell.addresses["192.168.1.20:8786"] = address.removeprefix("tcp://")
