"""The checks that withhold a label: is there a sample, and is it like the training data?

Each is a few more rows in the one product that reads the raw spectra. Where a length would need a
pass of its own, it is estimated from random directions, which is close enough for a limit.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..spectra.arrays import Array, Float64, Indices
from ..spectra.status import Status
from .examples import Examples
from .folds import held_out_folds
from .graph.signal import Signal
from .steps.bands import polynomials
from .steps.base import Step
from .steps.pca import PCA, Components, principal_components

COMPONENTS = 10
RESIDUAL_DIRECTIONS = 16
FOREIGN_DIRECTIONS = 4
FAINT = 0.3  # of the weakest training spectra
MOST_EXAMPLES = 5000  # enough for a 99.5th percentile
ROUNDING = 1e-5  # of a spectrum's length: float32 cannot tell a smaller residual from none


@dataclass(frozen=True)
class Presence:
    """Whether the raw spectrum has bands at all, once a baseline is set aside."""

    directions: Float64  # the mean training spectrum's, then smooth ones that see other matter
    least_strength: float
    least_likeness: float | None  # None where the training spectra have no shape in common

    @classmethod
    def learn(cls, raw: Examples, points: Indices) -> Presence:
        values = raw.values[:, points]
        count = len(points)
        noise = np.random.default_rng(raw.seed).standard_normal((count, FOREIGN_DIRECTIONS))
        shapes = [
            polynomials(raw.axis[points], min(2, count // 8))
            if count > 3
            else np.empty((count, 0)),
            values.mean(axis=0, dtype=np.float64),
            gaussian_filter1d(noise, count / 100, axis=0),  # blind to noise and vapour lines
        ]
        basis, triangle = np.linalg.qr(np.column_stack(shapes))
        rows = (basis * np.where(triangle.diagonal() < 0, -1, 1)).T[shapes[0].shape[1] :]
        rows[1:] *= 2  # each stands for many directions that are not looked at
        amounts = values @ rows.T
        strength = np.linalg.norm(amounts, axis=1)
        size = np.median(strength) or 1.0  # keeps squares within float32, whatever the units
        directions = np.zeros((len(rows), len(raw.axis)))
        directions[:, points] = rows / size
        likeness = np.quantile(amounts[:, 0], 0.01) / size
        least = FAINT * np.quantile(strength, 0.01) / size
        return cls(directions, max(least, 1e-4), FAINT * likeness if likeness > 0 else None)

    def absent(self, values: Array) -> Array:
        amounts = np.nan_to_num(values, posinf=0, neginf=0) @ self.directions.T
        return np.asarray(np.linalg.norm(amounts, axis=1) < self.least_strength)

    def apply(self, raw: Signal) -> None:
        amounts = raw.project(self.directions).values
        strength = amounts.sum_of_squares()
        flag = raw.graph.flag
        flag(strength.not_finite(), Status.FAILED, "a value is not finite")
        flag(strength < self.least_strength**2, Status.EMPTY, "too little signal")
        if self.least_likeness is not None:
            # Normalising would make an inverted spectrum look like a good one.
            likeness = amounts.op("Gather", np.array([0]), axis=0)
            flag(likeness < self.least_likeness, Status.NOVEL, "lacks the training data's bands")


@dataclass(frozen=True)
class Novelty:
    """Distances from the training data's principal components: within them, and away from them."""

    mean: Float64
    scores: Float64
    residual: Float64

    @classmethod
    def learn(cls, spectra: Examples, following: Step | None = None) -> Novelty:
        """Scaled so that 1 is the limit, which is learnt from held-out groups.

        If PCA is `following`, its components serve here too, and one product gives both scores.
        """
        random = np.random.default_rng(spectra.seed)
        if len(spectra) > MOST_EXAMPLES:
            spectra = spectra[_sample_of_every_class(spectra.labels, random)]
        values = spectra.values
        noise = random.standard_normal((len(spectra.axis), RESIDUAL_DIRECTIONS))
        most = int(np.clip(min(len(values) // 4, len(spectra.axis) // 2), 1, COMPONENTS))

        if isinstance(following, PCA) and len(following.components_.variances) >= most:
            whole = cls._of(following.components_.first(most), noise)
        else:
            whole = cls._of(principal_components(values, most), noise)
        distances = whole.distances(values)
        for train, test in held_out_folds(spectra):
            rest = cls._of(principal_components(values[train], most), noise)
            distances[test] = rest.distances(values[test])
        groups = len(spectra) if spectra.groups is None else len(np.unique(spectra.groups))
        within, away = (_limit(column, groups) for column in distances.T)
        floor = ROUNDING * np.linalg.norm(values, axis=1).mean() or 1.0
        return cls(whole.mean, whole.scores / (within or 1.0), whole.residual / max(away, floor))

    def apply(self, spectrum: Signal) -> None:
        within, away = (
            spectrum.project(rows, -rows @ self.mean).values.sum_of_squares()
            for rows in (self.scores, self.residual)
        )
        flag = spectrum.graph.flag
        flag((within + away).not_finite(), Status.FAILED, "not finite after preprocessing")
        flag(away > 1, Status.NOVEL, "has features that the training data lack (residual)")
        flag(within > 1, Status.NOVEL, "far outside the training data's range (score distance)")

    @classmethod
    def _of(cls, found: Components, noise: Float64) -> Novelty:
        loadings = found.loadings
        scores = loadings / np.sqrt(found.variances)[:, None]
        directions = noise - loadings.T @ (loadings @ noise)
        basis, sizes, _ = np.linalg.svd(directions, full_matrices=False)
        nothing = np.zeros((1, len(found.mean)))
        residual = basis.T[sizes > 1e-8]
        return cls(
            found.mean, scores if len(scores) else nothing, residual if len(residual) else nothing
        )

    def distances(self, values: Array) -> Float64:
        centred = values - self.mean
        lengths = [
            np.linalg.norm(centred @ rows.T, axis=1) for rows in (self.scores, self.residual)
        ]
        return np.column_stack(lengths)


def _limit(distances: Float64, groups: int) -> float:
    usual, rare = np.quantile(distances, (0.98, 0.995))
    # A few bad spectra among the training data must not open the gate to everything.
    edge = min(rare, 3 * usual)
    # The next patient may lie beyond all those seen, and the more so the fewer they were.
    return float(edge * (1.1 + 1 / np.sqrt(groups)))


def _sample_of_every_class(labels: Indices, random: np.random.Generator) -> Indices:
    order = random.permutation(len(labels))
    each = [order[labels[order] == label][:20] for label in np.unique(labels)]
    return np.unique(np.concatenate([order[:MOST_EXAMPLES], *each]))
