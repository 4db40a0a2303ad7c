"""The figures of a model's report, each as the `src` of an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from ...models.card import Axis, Calibration, Figures
from ...models.steps.bands import stretches
from ...models.steps.pca import principal_components
from ...spectra.arrays import Array, Float64, Indices
from .pages import embedded, new_plot

AXIS_TITLES = {"cm-1": "Wavenumber (cm$^{-1}$)", "ppm": "Chemical shift (ppm)"}
SQUARE = (4.3, 3.9)
GUIDE = "#8a94a3"
PROXIMITY_COMPONENTS = 10
OUTLYING = 3.0  # interquartile ranges above the third quartile: Tukey's outer fence


def means(
    axis: Axis,
    rows: Sequence[Sequence[float | None]],
    colours: list[str],
    title: str,
    shaded: Sequence[tuple[float, float]] = (),
) -> str:
    figure, plot = new_plot()
    for low, high in shaded:
        plot.axvspan(low, high, color="#d9dee6", linewidth=1.5)
    for row, colour in zip(np.array(rows, float), colours, strict=True):
        _spectrum(plot, axis, row, colour)
    plot.set_ylabel(title)
    return embedded(figure)


def roc(figures: Figures, colours: list[str]) -> str:
    figure, plot = new_plot(*SQUARE)
    _unit_square(plot, "1 − specificity", "Sensitivity")
    for found, colour in zip(figures.classes, colours, strict=True):
        if found.roc and found.sensitivity and found.specificity:
            plot.plot(*np.transpose(found.roc), color=colour, linewidth=1.4)
            plot.plot(1 - found.specificity.value, found.sensitivity.value, "o", color=colour)
    return embedded(figure)


def calibration(found: Calibration, threshold: float) -> str:
    figure, plot = new_plot(*SQUARE)
    _unit_square(plot, "Probability given to the label", "Share of labels that were right")
    plot.axvline(threshold, color=GUIDE, linewidth=0.8)
    sizes = 12 + 260 * np.array(found.counts) / sum(found.counts)
    plot.scatter(found.confidence, found.accuracy, sizes, color="#1c2430", clip_on=False)
    return embedded(figure)


def components(
    axis: Axis, values: Array, labels: Indices, colours: list[str]
) -> tuple[str, str] | None:
    """Scores and loadings of the first two principal components."""
    found = principal_components(values, 2)
    if len(found.variances) < 2:
        return None
    shares = found.variances / values.var(axis=0, ddof=1, dtype=np.float64).sum()
    scores, plot = new_plot(*SQUARE)
    _dots(plot, (values - found.mean) @ found.loadings.T, labels, colours)
    plot.set(xlabel=f"PC 1 ({shares[0]:.0%})", ylabel=f"PC 2 ({shares[1]:.0%})")
    loadings, plot = new_plot()
    for number, colour in enumerate(("#1c2430", "#b0563a")):
        _spectrum(plot, axis, found.loadings[number], colour, f"PC {number + 1}")
    plot.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.97))
    plot.set_ylabel("Loading")
    return embedded(scores), embedded(loadings)


@dataclass(frozen=True)
class Proximity:
    picture: str
    pair: tuple[int, int]
    outliers: Indices


def proximity(
    features: Array, labels: Indices, pair: tuple[int, int], colours: list[str]
) -> Proximity | None:
    """Somorjai's class-proximity plane: each spectrum's Mahalanobis distance to two classes."""
    rows = np.flatnonzero(np.isin(labels, pair))
    features, labels = features[rows], labels[rows]
    if len(np.unique(labels)) < 2:
        return None
    found = principal_components(features, int(np.clip(len(rows) // 5, 1, PROXIMITY_COMPONENTS)))
    if not len(found.variances):
        return None
    scores = (features - found.mean) @ found.loadings.T
    side = (labels == pair[1]).astype(int)
    centres = np.array([scores[side == each].mean(axis=0) for each in (0, 1)])
    within = scores - centres[side]
    precision = np.linalg.pinv(within.T @ within / len(within))
    offsets = scores[:, None] - centres
    distances = np.sqrt(np.abs(((offsets @ precision) * offsets).sum(axis=2)))
    own = distances[np.arange(len(side)), side]
    first, third = np.quantile(own, (0.25, 0.75))
    outlying = own > third + OUTLYING * (third - first)

    figure, plot = new_plot(*SQUARE)
    plot.axline((0, 0), slope=1, color=GUIDE, linewidth=0.8, linestyle="--")
    _dots(plot, distances, labels, colours)
    across, up = distances[outlying].T
    plot.scatter(across, up, s=70, facecolors="none", edgecolors="#1c2430")
    limits = (0, 1.05 * distances.max() or 1)
    plot.set(xlim=limits, ylim=limits)
    plot.set_xlabel("Distance to the first class", color=colours[pair[0]])
    plot.set_ylabel("Distance to the second class", color=colours[pair[1]])
    return Proximity(embedded(figure), pair, rows[outlying])


def _spectrum(plot: Axes, axis: Axis, values: Float64, colour: str, name: str = "") -> None:
    points = np.array(axis.values)
    for number, part in enumerate(stretches(points)):
        marker = "." if part.stop - part.start == 1 else ""
        label = None if number else name
        plot.plot(points[part], values[part], marker + "-", color=colour, lw=1.1, label=label)
    plot.set_xlabel(
        AXIS_TITLES.get(axis.unit, axis.unit or "Feature"), parse_math=axis.unit in AXIS_TITLES
    )
    plot.margins(x=0)
    plot.xaxis.set_inverted(axis.unit in AXIS_TITLES)


def _dots(plot: Axes, points: Array, labels: Indices, colours: list[str]) -> None:
    order = np.random.default_rng(0).permutation(len(labels))  # no class lies on top of the rest
    shades = np.array(colours)[labels[order]].tolist()
    plot.scatter(points[order, 0], points[order, 1], s=13, c=shades, alpha=0.7, linewidths=0)
    plot.locator_params(nbins=5)


def _unit_square(plot: Axes, across: str, up: str) -> None:
    plot.plot((0, 1), (0, 1), color=GUIDE, linewidth=0.8, linestyle="--")
    plot.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
