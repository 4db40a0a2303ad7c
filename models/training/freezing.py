"""Writes a fitted recipe as one ONNX file."""

from dataclasses import replace
from importlib.metadata import version

import msgspec
import numpy as np
from onnx import helper

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ..card import FORMAT, KEY, Axis, Card, Selection, Training, Validation
from ..colours import class_colours
from ..examples import Examples
from ..folds import groups_per_class
from ..model import Model
from ..probes import make_probes
from ..recipe import Recipe
from ..runtime.program import Program
from ..runtime.protos import ANSWERS, as_model
from ..steps.derivatives import Derivatives
from .dataset import Dataset
from .fitting import Fitted

LIBRARIES = ("spectide", "numpy", "scipy", "scikit-learn", "onnx", "onnxruntime", "numba")
TOLERANCE = 1e-3
ONE_VOTE = 0.05
MOST_COMPARED = 2000


def freeze(
    recipe: Recipe,
    data: Dataset,
    fitted: Fitted,
    validation: Validation | None,
    tests: list[Validation],
    warnings: list[str],
) -> Model:
    raw = data.examples
    _compare_with_estimator(
        fitted if fitted.temperature == 1 else replace(fitted, temperature=1), raw
    )
    means = class_means(raw)
    groups = None if raw.groups is None else groups_per_class(raw.labels, raw.groups).tolist()
    card = Card(
        format=FORMAT,
        classes=data.classes,
        colours=class_colours(data.classes, recipe.colours),
        reasons=fitted.frozen.reasons,
        kind=data.kind,
        axis=_axis(raw),
        preprocessed_axis=_axis(fitted.spectrum),
        feature_axis=_axis(fitted.features),
        recipe=recipe.as_dict(),
        versions={library: version(library) for library in LIBRARIES},
        training=Training(
            digest=data.digest(),
            label=data.label,
            group=data.group,
            spectra=np.bincount(raw.labels).tolist(),
            groups=groups,
            raw_means=means.tolist(),
            preprocessed_means=class_means(fitted.spectrum).tolist(),
            warnings=warnings,
            temperature=fitted.temperature,
            selections=selections(fitted),
            candidates=getattr(fitted.classifier, "candidates_", []),
        ),
        validation=validation,
        tests=tests,
        probes=make_probes(Program(fitted.frozen.graph, ANSWERS), means, raw.seed),
    )
    proto = as_model(fitted.frozen.graph)
    proto.producer_name, proto.producer_version = "spectide", card.versions["spectide"]
    helper.set_model_props(proto, {KEY: msgspec.json.encode(card).decode()})
    return Model(proto.SerializeToString())


def selections(fitted: Fitted) -> list[Selection]:
    """Choices among joined derivatives are traced back to their wavenumbers."""
    found = []
    joined: tuple[Derivatives, str] | None = None
    for step, given, result in zip(fitted.steps, fitted.stages, fitted.stages[1:], strict=False):
        ranges = [(float(low), float(high)) for low, high in getattr(step, "chosen_", ())]
        if ranges and joined:
            source, unit = joined
            features = [np.arange(round(low) - 1, round(high)) for low, high in ranges]
            for order in range(source.derivatives_.max() + 1):
                parts = [source.wavenumbers_[f[source.derivatives_[f] == order]] for f in features]
                if bands := [(float(part[0]), float(part[-1])) for part in parts if len(part)]:
                    found.append(Selection(step.name, unit, bands, order))
        elif ranges:
            found.append(Selection(step.name, given.unit, ranges))
        if isinstance(step, Derivatives):
            joined = step, given.unit
        elif not np.array_equal(given.axis, result.axis):
            joined = None
    return found


def _compare_with_estimator(fitted: Fitted, raw: Examples) -> None:
    rows = raw.values[:: -(-len(raw) // MOST_COMPARED)]
    answers = Program(fitted.frozen.graph, ("probability", "status", "features"))(rows)
    answered = answers["status"] <= Status.NOVEL
    if answered.mean() < 0.5:
        raise SpectideError(
            "The frozen model finds most of its own training spectra empty or failed. Check that "
            "they have bands in the recipe's range, and pass its quality tests."
        )
    expected = fitted.classifier.predict_proba(answers["features"][answered])
    gaps = np.abs(answers["probability"][answered] - expected).max(axis=1)
    worst = gaps.max()
    if hasattr(fitted.classifier, "members_") and worst < ONE_VOTE:
        # A member's own steps round differently once folded, which now and then turns a tree.
        worst = np.quantile(gaps, 0.98, method="lower")
    if not worst <= TOLERANCE:
        raise SpectideError(
            f"The frozen model's probabilities differ from the fitted {fitted.classifier.name}'s "
            f"by up to {worst:.2g}, so it was not kept. The fit is too delicate for single "
            "precision: use fewer features, or regularise more."
        )


def class_means(data: Examples) -> Float64:
    members = (data.values[data.labels == label] for label in range(data.classes))
    with np.errstate(invalid="ignore"):
        means = np.array([rows.mean(axis=0, dtype=np.float64) for rows in members])
    return np.where(np.isfinite(means), means, np.nan)


def _axis(data: Examples) -> Axis:
    return Axis(data.axis.tolist(), data.unit)
