"""The stored samples of each format, and what is recorded of them."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np

import spectide

ARCHIVE = Path(__file__).with_name("format-1.zip")
MODELS = (
    *("linear", "airpls-forest", "rubberband-svm", "polynomial-mlp", "mie-qda", "converted"),
    "patients",
)


def unpack(folder):
    with ZipFile(ARCHIVE) as archive:
        archive.extractall(folder)
    return json.loads((folder / "answers.json").read_text("utf-8"))


def spectra_for(path):
    with np.load(path.with_suffix(".npz")) as stored:
        meta = {"preparation": stored["preparation"]} if "preparation" in stored else None
        return spectide.Spectra(stored["values"], stored["axis"], meta)


def model_answers(path):
    model, spectra = spectide.load_model(path), spectra_for(path)
    found, call = model.predict(spectra), model.call(spectra)
    return {
        "label": [*found.label.tolist(), call.label],
        "status": found.status.tolist(),
        "probability": np.append(found.probability, call.confidence).tolist(),
    }


def run_answers(folder):
    run = spectide.open_run(folder)
    tables = {"results": run.results(probabilities=True), "sources": run.sources()}
    if "well" in tables["results"]:
        tables |= {name: getattr(run, name)() for name in ("plates", "wells", "patients")}
    return {name: json.loads(table.astype(str).to_json()) for name, table in tables.items()}
