"""The report that `train` writes beside a model."""

from collections.abc import Sequence

import numpy as np

from ...models.card import Axis
from ...models.model import Model
from ...models.steps.bands import stretches
from ..describing import describe_part
from .pages import TEMPLATES, embedded, new_plot

AXIS_TITLES = {"cm-1": "Wavenumber (cm$^{-1}$)", "ppm": "Chemical shift (ppm)"}


def model_report(model: Model, name: str) -> str:
    card, training = model.card, model.card.training
    return TEMPLATES.get_template("model.html").render(
        title=name,
        card=card,
        digest=model.digest,
        parts=[describe_part(part) for part in (*card.recipe["steps"], card.recipe["classifier"])],
        raw=_means(card.axis, training.raw_means, card.colours, card.kind.capitalize()),
        preprocessed=_means(card.preprocessed_axis, training.preprocessed_means, card.colours, ""),
    )


def _means(
    axis: Axis, means: Sequence[Sequence[float | None]], colours: list[str], title: str
) -> str:
    figure, plot = new_plot()
    points = np.array(axis.values)
    for mean, colour in zip(np.array(means, float), colours, strict=True):
        for part in stretches(points):
            plot.plot(points[part], mean[part], color=colour, linewidth=1.1)
    plot.set(xlabel=AXIS_TITLES.get(axis.unit, axis.unit), ylabel=title)
    plot.margins(x=0)
    plot.xaxis.set_inverted(axis.unit in AXIS_TITLES)
    return embedded(figure)
