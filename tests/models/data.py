"""Spectra and recipes that the model tests share."""

import numpy as np
import onnxruntime
import pandas as pd

import spectide

AXIS = np.arange(850.0, 1900.0, 4.0)
TISSUE = [
    {"step": "cut", "ranges": [[950, 1800]]},
    {"step": "emsc", "order": 2},
    {"step": "savgol", "window": 15, "order": 2},
    {"step": "normalise", "by": "peak", "at": 1650},
    {"step": "pca", "components": 8},
]


def band(centre, width, axis=AXIS):
    return np.exp(-0.5 * ((axis - centre) / width) ** 2)


def tissue(count=240, seed=0, classes=("a", "b", "c"), axis=AXIS, noise=0.002):
    """Overlapping classes, so that probabilities are not all 0 or 1. Twelve spectra a patient."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) // 12 % len(classes)
    markers = np.array([band(centre, 20, axis) for centre in (1080, 1240, 1400, 1740, 1160)])
    amounts = 0.15 + 0.03 * random.standard_normal((count, len(markers)))
    amounts[np.arange(count), labels] += 0.09
    pure = band(1650, 25, axis) + 0.6 * band(1545, 22, axis) + amounts @ markers
    slope = random.normal(0, 0.02, (count, 1)) * (axis - 1400) / 500
    values = (
        random.uniform(0.3, 0.8, (count, 1)) * pure + random.uniform(0, 0.1, (count, 1)) + slope
    )
    values += noise * random.standard_normal(values.shape)
    meta = {"label": np.array(classes)[labels], "patient": np.arange(count) // 12}
    return spectide.Spectra(values, axis, pd.DataFrame(meta))


def fitted(spectra, steps=TISSUE, classifier="lda", group=None, **more):
    recipe = {"steps": steps, "classifier": classifier, **more}
    return spectide.train(spectra, recipe, label="label", group=group, validate=False)


def stock(model, values, output="probability"):
    session = onnxruntime.InferenceSession(model.content)
    return session.run([output], {"spectra": np.ascontiguousarray(values)})[0]
