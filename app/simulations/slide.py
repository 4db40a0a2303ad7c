"""The simulated microscope, with a model trained for it on other patients."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...acquisition.simulator.folder import MODEL
from ...acquisition.simulator.microscope import Microscope, Vendor
from ...acquisition.simulator.phantom import Slide

if TYPE_CHECKING:
    from ...models.model import Model

SMOOTHING_WIDTH = 18  # cm-1
COLOURS = {
    "epithelium": "#1ea578",
    "lymphocytes": "#5a3cb4",
    "mucin": "#87e1ff",
    "muscle": "#f0961e",
    "necrosis": "#693c1e",
    "stroma": "#f0b4c3",
    "tumour": "#e13c3c",
}


def slide_recipe(slide: Slide) -> dict[str, Any]:
    half_window = round(SMOOTHING_WIDTH / (slide.axis[1] - slide.axis[0]) / 2)
    return {
        "steps": [
            {"step": "cut", "ranges": [[950, 1800]]},
            {"step": "emsc", "order": 2},
            {"step": "savgol", "window": 2 * max(2, half_window) + 1, "order": 2},
            {"step": "normalise", "by": "peak", "at": 1650},
            {"step": "pca", "components": 12},
        ],
        "classifier": {"name": "lda"},
        "colours": COLOURS,
    }


def set_up_microscope(folder: Path, slide: Slide, vendor: Vendor = "agilent") -> Microscope:
    """Everything but the tiles is in `folder` when this returns."""
    microscope = Microscope(folder, slide, vendor)
    microscope.folder.write_once(MODEL, lambda path: slide_model(slide).save(path))
    microscope.set_up()
    return microscope


def slide_model(slide: Slide) -> "Model":
    from ...models.training.train import (
        train,  # slow to import, and a resumed simulation has its model
    )

    spectra = slide.training_spectra()
    return train(spectra, slide_recipe(slide), label="label", group="patient", validate=False)
