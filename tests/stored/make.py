"""Makes the stored samples from the simulator: `python -m tests.stored.make`.

Once a format is released, its samples stay as they are, and a new version gets a new archive.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile, ZipInfo

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

import spectide
from spectide.acquisition.simulator.microscope import Microscope
from spectide.acquisition.simulator.phantom import Slide
from spectide.testing import BloodPlates, simulated_plates
from tests.stored.samples import ARCHIVE, model_answers, run_answers

SLIDE = Slide(tiles_x=2, tiles_y=2, side=16, points=64)
PCA = {"step": "pca", "components": 6}
PEAK = {"step": "normalise", "by": "peak", "at": 1650}
SMOOTH = {"step": "savgol", "window": 5, "order": 2}
GRAPHS = {
    "linear": ([{"step": "emsc", "order": 2}, SMOOTH, PEAK, PCA], "lda"),
    "airpls-forest": (["airpls", PEAK], {"name": "forest", "trees": 5}),
    "rubberband-svm": (["despike", "rubberband", PEAK, PCA], {"name": "svm", "kernel": "rbf"}),
    "polynomial-mlp": (["polynomial", PEAK, PCA], "mlp"),
    "mie-qda": ([{"step": "me-emsc", "iterations": 3}, PCA], "qda"),
    "converted": ([PEAK, PCA], GradientBoostingClassifier(n_estimators=3, max_depth=2)),
}
PATIENTS = {
    "steps": [
        {"step": "cut", "ranges": [[950, 2150]]},
        {"step": "bin", "points": 16},
        "average",
        {"step": "normalise", "by": "peak", "range": [2000, 2150]},
        "join",
        PCA,
    ],
    "classifier": "lda",
}
PLATES = BloodPlates(plates=1, wells=24)
ELSEWHERE = "/data"


def make(folder, scratch):
    answers, training = {}, SLIDE.training_spectra()
    for name, (steps, classifier) in GRAPHS.items():
        recipe = {"steps": steps, "classifier": classifier}
        some = training[:: len(training) // 300]
        model = spectide.train(some, recipe, group="patient", validate=False)
        answers[f"{name}.onnx"] = keep(model, folder / f"{name}.onnx", training[5::97][:12])
    wells = PLATES.training_spectra(24)
    patients = spectide.train(wells, PATIENTS, group="patient", validate=False)
    each = (wells[np.asarray(wells.meta.patient == name)] for name in wells.meta.patient.unique())
    first = next(own for own in each if patients.call(own).label)
    answers["patients.onnx"] = keep(patients, folder / "patients.onnx", first)

    microscope = Microscope(scratch / "slide", SLIDE)
    microscope.set_up()
    list(microscope.scan(0))
    command(
        "classify", microscope.mosaic.folder, "-m", folder / "linear.onnx", "-o", folder / "slide"
    )
    with simulated_plates(scratch / "plates", PLATES, model=patients, timeout=20) as simulation:
        command("run", simulation.rig, "--headless", "-o", folder / "plate")
    for name in "slide", "plate":
        without_paths(folder / name, folder.parent)
        answers[name] = run_answers(folder / name)
    (folder / "answers.json").write_text(json.dumps(answers), "utf-8")


def keep(model, path, spectra):
    model.save(path)
    named = {"preparation": spectra.meta.preparation.to_numpy(str)} if model.patients else {}
    np.savez(path.with_suffix(".npz"), values=spectra.values, axis=spectra.axis, **named)
    return model_answers(path)


def command(*arguments):
    subprocess.run([sys.executable, "-m", "spectide", *map(str, arguments)], check=True)


def without_paths(run, root):
    """Keeps the databases and models, as if the data had been in ELSEWHERE."""
    for path in sorted(run.iterdir()):
        if path.suffix != ".sqlite":
            continue
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            for table, column in database.execute(
                "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
                " WHERE t.type = 'table'"
            ).fetchall():
                database.execute(
                    f'UPDATE "{table}" SET "{column}" = replace("{column}", ?1, ?2)'
                    f' WHERE typeof("{column}") = \'text\' AND instr("{column}", ?1)',
                    (str(root), ELSEWHERE),
                )
            database.execute("VACUUM")
    for path in run.iterdir():
        if path.name != "models" and path.suffix != ".sqlite":
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def main():
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        folder = root / "samples"
        make(folder, root)
        files = {p: p.read_bytes() for p in sorted(folder.rglob("*")) if p.is_file()}
        for path, content in files.items():
            for place in root, Path.cwd(), Path.home():
                assert f"{place}/".encode() not in content, f"{path.name} names {place}"
        with ZipFile(ARCHIVE, "w") as archive:
            for path, content in files.items():
                archive.writestr(ZipInfo(path.relative_to(folder).as_posix()), content, ZIP_LZMA)
    print(f"Wrote {ARCHIVE.name}: {len(files)} files in {ARCHIVE.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
