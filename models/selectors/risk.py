"""SPA and GA, which minimise the risk of LDA misclassification (Siqueira, 2017)."""

from dataclasses import dataclass
from random import Random
from typing import Annotated

import numpy as np
from msgspec import Meta

from ...spectra.arrays import Array, Float64, Indices
from ..classifiers.base import standardising
from ..examples import Examples
from ..parallel import each
from ..settings import Count
from .base import PointSelector
from .evolution import Chromosome, Evolution, Gene
from .subsets import RISK, leading_costs, monte_carlo_splits

VALIDATION_SHARE = 0.25  # the thesis's 20 parts beside 60 for training
SPANNED = 1e-9  # of a point's sum of squares: with less left, the chain already spans it
LARGEST_GRAM = 4096


@dataclass(eq=False, repr=False, kw_only=True)
class SPA(PointSelector):
    """Successive projections (Pontes et al., 2005): the best leading part of the best chain.

    A chain starts at each point, or at the `starts` points that best separate the classes.
    """

    name = "spa"
    features: Count = 20
    starts: Count = 500
    splits: Count = 1

    def _pick(self, rows: Float64, data: Examples) -> Indices:
        splits = monte_carlo_splits(data, self.splits, VALIDATION_SHARE)
        means = np.array([rows[:, data.labels == k].mean(axis=1) for k in range(data.classes)])
        within = (rows - means[data.labels].T) * data.values.std(axis=0)[self._varying(data), None]
        gram = within @ within.T if len(rows) <= LARGEST_GRAM else None

        def judged(start: int) -> tuple[float, Indices]:
            chain = projection_chain(within, start, self.features, gram)
            risks = leading_costs(rows[chain], data.labels, splits, RISK)
            return risks.min(), chain[: risks.argmin() + 1]

        starts = np.argsort(-means.var(axis=0), kind="stable")[: self.starts]
        return min(each(judged, starts.tolist()), key=lambda found: found[0])[1]

    @staticmethod
    def _varying(data: Examples) -> Array:
        return np.asarray(np.isfinite(standardising(data.values)[1]))


def projection_chain(rows: Float64, start: int, most: int, gram: Float64 | None) -> Indices:
    """Each next row has the most left beside those before: a pivoted Cholesky factorisation."""
    whole = np.einsum("ij,ij->i", rows, rows) if gram is None else gram.diagonal()
    left, chain, factor = whole.copy(), [start], np.empty((min(most, len(rows)), len(rows)))
    for done in range(len(factor) - 1):
        last = chain[-1]
        if left[last] <= 0:
            break
        products = rows @ rows[last] if gram is None else gram[last]
        factor[done] = (products - factor[:done, last] @ factor[:done]) / np.sqrt(left[last])
        left -= factor[done] ** 2
        left[left <= SPANNED * whole] = 0
        if not left.any():
            break
        chain.append(int(left.argmax()))
    return np.array(chain)


@dataclass(eq=False, repr=False, kw_only=True)
class GA(PointSelector):
    """At most `features` points, from the best of `starts` runs of a genetic algorithm."""

    name = "ga"
    features: Count = 20
    chromosomes: Annotated[int, Meta(ge=2)] = 80
    generations: Count = 40
    starts: Count = 3
    splits: Count = 1

    def _pick(self, rows: Float64, data: Examples) -> Indices:
        splits = monte_carlo_splits(data, self.splits, VALIDATION_SHARE)

        def risk(genes: Chromosome) -> float:
            return float(leading_costs(rows[[g[0] for g in genes]], data.labels, splits, RISK)[-1])

        def new_gene(random: Random) -> Gene:
            point = random.randrange(len(rows))
            return point, point

        def nudged(gene: Gene, random: Random) -> Gene:
            point = min(max(gene[0] + random.randint(-3, 3), 0), len(rows) - 1)
            return point, point

        search = Evolution(
            risk, new_gene, nudged, self.features, self.chromosomes, self.generations
        )
        return np.array([gene[0] for gene in search.best(self.starts, data.seed)])
