"""A genetic algorithm over small sets of genes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from random import Random

from ..parallel import each

Gene = tuple[int, int]  # the first and last point of a span
Chromosome = tuple[Gene, ...]
CROSSOVER = 0.6
MUTATION = 0.5


@dataclass(frozen=True)
class Evolution:
    """Tournaments of two, uniform crossover, and the best chromosome always survives."""

    cost: Callable[[Chromosome], float]
    new_gene: Callable[[Random], Gene]
    nudged: Callable[[Gene, Random], Gene]
    most: int
    chromosomes: int
    generations: int

    def best(self, starts: int, seed: int) -> Chromosome:
        runs = each(self._run, [Random(f"{seed} {start}") for start in range(starts)])
        return min(runs, key=self.cost)

    def _run(self, random: Random) -> Chromosome:
        cost = cache(self.cost)
        population = [
            self._valid(
                [self.new_gene(random) for _ in range(random.randint(1, self.most))], random
            )
            for _ in range(self.chromosomes)
        ]
        for _ in range(self.generations):
            population.sort(key=cost)
            population[1:] = [self._child(population, random) for _ in population[1:]]
        return min(population, key=cost)

    def _child(self, ranked: list[Chromosome], random: Random) -> Chromosome:
        mother, father = (
            ranked[min(random.randrange(len(ranked)), random.randrange(len(ranked)))] for _ in "12"
        )
        genes = list(mother)
        if random.random() < CROSSOVER:
            either = sorted({*mother, *father})
            genes = [g for g in either if (g in mother and g in father) or random.random() < 0.5]
        if not genes or random.random() < MUTATION:
            change = random.choice(("add", "drop", "nudge")) if genes else "add"
            if change == "add":
                genes.append(self.new_gene(random))
            elif change == "nudge" or len(genes) == 1:
                genes.append(self.nudged(genes.pop(random.randrange(len(genes))), random))
            else:
                genes.pop(random.randrange(len(genes)))
        return self._valid(genes, random)

    def _valid(self, genes: Iterable[Gene], random: Random) -> Chromosome:
        """In order, without overlaps, and no more than allowed."""
        kept: list[Gene] = []
        for gene in sorted(genes):
            if not kept or gene[0] > kept[-1][1]:
                kept.append(gene)
            elif random.random() < 0.5:
                kept[-1] = gene
        return tuple(kept if len(kept) <= self.most else sorted(random.sample(kept, self.most)))
