"""Optimal region selection of the Statistical Classification Strategy."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, permutations
from random import Random
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from ...spectra.arrays import Array, Float64, Indices
from ...spectra.errors import SpectideError
from ..classifiers.base import standardising
from ..examples import Examples
from ..graph.signal import Signal
from ..settings import Count
from ..steps.bands import stretches
from .base import Selector
from .evolution import Chromosome, Evolution, Gene
from .subsets import FUZZINESS, leading_costs, monte_carlo_splits

CLEAR_OF_ZERO = 0.1  # of its median, for the least value of a divisor
Term = tuple[int, int, int]  # first region × second ** power; a power of 0 leaves the first alone


@dataclass(eq=False, repr=False, kw_only=True)
class Regions(Selector):
    """A genetic algorithm picks at most `features` averaged regions for LDA's error and fuzziness.

    With `products` or `ratios`, as many features are then picked one by one from the averages and
    their combinations.
    """

    name = "regions"
    features: Count = 5
    least_points: Count = 3
    products: bool = False
    ratios: bool = False
    chromosomes: Annotated[int, Meta(ge=2)] = 60
    generations: Count = 30
    starts: Count = 2
    splits: Count = 5

    def apply(self, signal: Signal) -> Signal:
        first, second, power = np.array(self.terms_).T
        if not power.any():
            return signal.project(self.averages_[first])
        left = signal.project(self.averages_[first])

        def factor(used: Array) -> Any:
            return signal.project(self.averages_[second] * used[:, None], 1.0 * ~used).values

        return left.with_values(left.values * factor(power == 1) / factor(power == -1))

    def _choose(self, data: Examples) -> tuple[int, Iterable[tuple[int, int]]]:
        splits = monte_carlo_splits(data, self.splits)
        spans = self._search(data, splits)
        self.averages_ = np.zeros((len(spans), len(data.axis)))
        for row, (first, last) in zip(self.averages_, spans, strict=True):
            row[first : last + 1] = 1 / (last + 1 - first)
        self.terms_: list[Term] = [(index, index, 0) for index in range(len(spans))]
        if self.products or self.ratios:
            # At a size near one, products stay within single precision whatever the units.
            self.averages_ /= np.abs(data.values).mean()
            self.terms_ = self._combined(self.averages_ @ data.values.T, data.labels, splits)
        return len(self.terms_), [spans[index] for term in self.terms_ for index in term[:2]]

    def _search(self, data: Examples, splits: Array) -> Chromosome:
        least = self.least_points
        parts = [part for part in stretches(data.axis) if part.stop - part.start >= least]
        if not parts:
            raise SpectideError(f"the axis has no run of {least} points. Lower least_points.")
        part_of = {point: part for part in parts for point in range(part.start, part.stop)}
        points, widest = list(part_of), max(2 * least, len(data.axis) // 20)
        centred = data.values - standardising(data.values)[0]
        sums = np.zeros((len(data.axis) + 1, len(data)))
        np.cumsum(centred.T / (centred.std() or 1.0), axis=0, out=sums[1:])

        def cost(genes: Chromosome) -> float:
            first, last = np.array(genes).T
            rows = sums[last + 1] - sums[first]  # LDA does not mind a sum for a mean
            return float(leading_costs(rows, data.labels, splits, FUZZINESS)[-1])

        def within(part: slice, first: int, last: int) -> Gene:
            first = min(max(first, part.start), part.stop - least)
            return first, min(max(last, first + least - 1), part.stop - 1)

        def new_gene(random: Random) -> Gene:
            first = random.choice(points)
            return within(part_of[first], first, first + random.randrange(widest))

        def nudged(gene: Gene, random: Random) -> Gene:
            first, last = (end + random.randint(-3, 3) for end in gene)
            return within(part_of[gene[0]], first, last)

        search = Evolution(
            cost, new_gene, nudged, self.features, self.chromosomes, self.generations
        )
        return search.best(self.starts, data.seed)

    def _combined(self, averages: Float64, labels: Indices, splits: Array) -> list[Term]:
        terms, each = list(self.terms_), range(len(averages))
        if self.products:
            terms += [(i, j, 1) for i, j in combinations(each, 2)]
        if self.ratios:
            terms += [(i, j, -1) for i, j in permutations(each, 2) if can_divide(averages[j])]
        rows = np.array([averages[i] * averages[j] ** power for i, j, power in terms])
        mean, spread = standardising(rows.T)
        rows = (rows - mean[:, None]) / spread[:, None]
        kept: list[int] = []
        for _ in range(min(self.features, len(terms))):
            costs = {
                index: leading_costs(rows[[*kept, index]], labels, splits, FUZZINESS)
                for index in range(len(terms))
                if index not in kept
            }
            best = min(costs, key=lambda index: costs[index][-1])
            if kept and costs[best][-1] >= costs[best][-2]:
                break
            kept.append(best)
        return [terms[index] for index in kept]


def can_divide(values: Float64) -> bool:
    middle = np.median(values)
    return bool((values * np.sign(middle)).min() > CLEAR_OF_ZERO * abs(middle))
