"""The report that `train` writes beside a model."""

from typing import Any

import numpy as np

from ...models.card import Card, Estimate
from ...models.model import Model
from ...models.training.dataset import text_column
from ...spectra.spectra import WAVENUMBER, Spectra
from ...spectra.status import Status
from ..describing import describe_part
from . import model_plots as plots
from .assignments import SOURCES, assigned
from .pages import TEMPLATES

MOST_DRAWN = 1500


def model_report(model: Model, name: str, spectra: Spectra | None = None) -> str:
    """With the training `spectra`, which a model does not keep, it also shows each one's place."""
    card, training, validation = model.card, model.card.training, model.card.validation
    on_axis = [s for s in training.selections if s.unit == card.axis.unit]
    shaded = [pair for selection in on_axis for pair in selection.ranges]
    infrared = card.kind != "intensity" and card.axis.unit == WAVENUMBER
    places = sorted({(*pair, s.derivative, s.preparation) for s in on_axis for pair in s.ranges})
    stage = model.patients
    bands = [(*place, assigned(*place[:2]) if infrared else []) for place in places]
    differences = training.preprocessed_means - np.mean(training.preprocessed_means, axis=0)
    calibration = validation and validation.calibration
    return TEMPLATES.get_template("model.html").render(
        title=name,
        card=card,
        digest=model.digest,
        interval=_interval,
        parts=[describe_part(part) for part in (*card.recipe["steps"], card.recipe["classifier"])],
        raw=plots.means(
            card.axis, training.raw_means, card.colours, card.kind.capitalize(), shaded
        ),
        preprocessed=plots.means(
            card.preprocessed_axis, training.preprocessed_means, card.colours, "Preprocessed"
        ),
        differences=plots.means(
            card.preprocessed_axis, differences.tolist(), card.colours, "Difference"
        ),
        roc=validation and plots.roc(validation.per_spectrum, card.colours),
        calibration=calibration and plots.calibration(calibration, card.recipe["threshold"]),
        bands=bands,
        stage=stage,
        row="patient" if stage else "spectrum",
        rows="patients" if stage else "spectra",
        sources=SOURCES if infrared else (),
        **({} if spectra is None or stage else _places(model, spectra)),
    )


def _places(model: Model, spectra: Spectra) -> dict[str, Any]:
    card = model.card
    names = text_column(spectra.meta, card.training.label, "label")[1]
    rows = np.flatnonzero(np.isin(names, card.classes))
    sampled = len(rows) > MOST_DRAWN
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:MOST_DRAWN])
    rows = rows[model.predict(spectra[rows]).status_code <= Status.NOVEL]
    labels = np.searchsorted(card.classes, names[rows])
    preprocessed = model.transform(spectra[rows], reduce=False).values
    features = model.transform(spectra[rows]).values
    proximity = plots.proximity(features, labels, _most_confused(card), card.colours)
    return {
        "components": plots.components(card.preprocessed_axis, preprocessed, labels, card.colours),
        "proximity": proximity,
        "outliers": [] if proximity is None else (rows[proximity.outliers] + 1).tolist(),
        "drawn": len(rows) if sampled else None,
    }


def _most_confused(card: Card) -> tuple[int, int]:
    if card.validation is None:
        return 0, 1
    confusion = np.array(card.validation.confusion)
    first, second = np.triu_indices(len(confusion), 1)
    worst = (confusion + confusion.T)[first, second].argmax()
    return int(first[worst]), int(second[worst])


def _interval(estimate: Estimate) -> str:
    return f"{100 * estimate.low:.0f}–{100 * estimate.high:.0f}%"
