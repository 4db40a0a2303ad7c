"""Classify infrared spectra while the instrument measures them."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .app.clustering import cluster
    from .models.model import Model, load_model
    from .models.patients.calls import Call
    from .models.prediction import Prediction
    from .models.training.train import train
    from .spectra.errors import SpectideError
    from .spectra.plate_maps.labels import with_plate_map
    from .spectra.plate_maps.plate_map import read_plate_map
    from .spectra.reading import read
    from .spectra.spectra import Spectra
    from .stream.annotated import annotated_spectra
    from .stream.run import Run, open_run

# onnxruntime reports its use to Microsoft unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Call",
    "Model",
    "Prediction",
    "Run",
    "SpectideError",
    "Spectra",
    "annotated_spectra",
    "cluster",
    "load_model",
    "open_run",
    "read",
    "read_plate_map",
    "train",
    "with_plate_map",
]

# Imported on first use, so that a worker or --help never pays for scikit-learn.
_MODULES = {
    "Call": "models.patients.calls",
    "Model": "models.model",
    "Prediction": "models.prediction",
    "Run": "stream.run",
    "SpectideError": "spectra.errors",
    "Spectra": "spectra.spectra",
    "annotated_spectra": "stream.annotated",
    "cluster": "app.clustering",
    "load_model": "models.model",
    "open_run": "stream.run",
    "read": "spectra.reading",
    "read_plate_map": "spectra.plate_maps.plate_map",
    "train": "models.training.train",
    "with_plate_map": "spectra.plate_maps.labels",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'spectide' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
