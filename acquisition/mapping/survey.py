"""Which points of an adaptive map to measure, and what the others are taken to be.

Nothing here touches a device or a file: the same answers give the same plan.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import expit, log_expit

from ...spectra.arrays import Array, Float64, Indices
from ...spectra.status import Status
from .kriging import guess, reach
from .planner import Point, coarse_grid, short_path

SETTLED = 0.07  # a pixel with no more risk than this is not worth a spectrum
BUDGET = 0.325  # of the points; beyond it, only a map that would be poor goes on
POOR = 0.03  # the share of pixels that is expected to be wrong
PASS = 0.035  # of the points: smaller passes choose better, and larger ones travel less
SOFTENING = 0.3  # a power of the probabilities, as even a faint second class hints at a border
SLOPES = np.geomspace(1 / 16, 64, 201)  # from a guess's lead to the log odds that it is right
USUAL_SLOPE, SLOPE_SPREAD = 3.6, 0.2  # before any guess is checked; the spread is in the logarithm


class Answer(NamedTuple):
    """What the model made of a point. Only one that is `sure` of a class is taken after."""

    sure: Hashable | None
    chances: Mapping[Hashable, float]

    @classmethod
    def of(cls, status: int, classes: Sequence[str], index: int, chances: Sequence[float]) -> Self:
        """`chances` are the probabilities of `classes`, on any scale."""
        if status == Status.EMPTY:
            return cls(Status.EMPTY, {Status.EMPTY: 1})
        if status not in (Status.OK, Status.UNCERTAIN):
            return cls(*NO_ANSWER)
        sure = classes[index] if status == Status.OK else None
        return cls(sure, dict(zip(classes, chances, strict=True)))


NO_ANSWER = Answer(None, {None: 1})  # it spreads like a class, and none may take after it


class Survey:
    """`donors` has the flat index of the measured point that each pixel takes after, or -1."""

    def __init__(self, shape: tuple[int, int], coarse: int) -> None:
        self.donors: Indices = np.full(shape, -1)
        self._leads = np.full(shape, -np.inf)
        self._slope_fits = -((np.log(SLOPES / USUAL_SLOPE) / SLOPE_SPREAD) ** 2) / 2
        self._coarse, self._pass = coarse, coarse_grid(shape, coarse)
        self._taken: dict[Point, Answer] = {}
        self._codes: dict[Hashable, int] = {}
        self._measured, self._sure = np.zeros(shape, bool), np.full(shape, -1)
        self._evidence = np.zeros((*shape, 0), np.float32)

    @property
    def risk(self) -> Float64:
        """The chance that a measurement would say otherwise."""
        return np.asarray(expit(-SLOPES[self._slope_fits.argmax()] * self._leads))

    def wanted(self, answers: Mapping[Point, Answer]) -> list[Point]:
        """The points to measure next, in order, and none at the end.

        Passes that have their answers are played through, so a resumed run goes on as it would
        have. Points that they do not explain, as after a change of model, are then taken in too.
        """
        while True:
            lacking = [point for point in self._pass if point not in answers]
            has_strays = len(answers) > len(self._taken) + len(self._pass) - len(lacking)
            if self._pass and not lacking:
                self._take([*self._taken, *self._pass], answers)
            elif has_strays and self._taken:
                self._take(sorted(answers), answers)
            else:
                return lacking
            self._pass = short_path(self._riskiest(), next(reversed(self._taken)))

    def _take(self, points: Iterable[Point], answers: Mapping[Point, Answer]) -> None:
        news = {p: answers[p] for p in points if answers[p] is not self._taken.get(p)}
        self._taken |= news
        for name in dict.fromkeys(name for each in news.values() for name in each.chances):
            if name not in self._codes:
                self._codes[name] = len(self._codes)
                self._evidence = np.pad(self._evidence, ((0, 0), (0, 0), (0, 1)))
        changed = np.zeros_like(self._measured)
        for point, (sure, chances) in news.items():
            changed[point], self._sure[point] = True, -1 if sure is None else self._codes[sure]
            softened = [chances.get(name, 0) ** SOFTENING for name in self._codes]
            self._evidence[point] = np.divide(softened, sum(softened))
        self._check_guesses(changed & (self.donors >= 0))
        self._measured |= changed
        self.donors[changed], self._leads[changed] = -1, np.inf
        stale = maximum_filter(changed, 2 * reach(self._coarse) + 1) & ~self._measured
        self.donors[stale], self._leads[stale] = guess(
            np.argwhere(stale), self._measured, self._sure, self._evidence, self._coarse
        )

    def _check_guesses(self, checked: Array) -> None:
        """So that the risk suits this tissue, and this model's habits with probabilities."""
        guessed = self._sure.ravel()[self.donors[checked]]
        signs = np.where(guessed == self._evidence[checked].argmax(axis=1), 1, -1)
        self._slope_fits += log_expit(np.outer(SLOPES, signs * self._leads[checked])).sum(axis=1)

    def _riskiest(self) -> list[Point]:
        """No two of them touch, as one may settle the other, unless neither has a donor."""
        risk = self.risk
        spare, excess = BUDGET * risk.size - len(self._taken), risk.sum() - POOR * risk.size
        chosen = [(row, col) for row, col in np.argwhere(risk == 1).tolist()]
        free = (risk > SETTLED) & (risk < 1)
        for row, col in np.argwhere(free)[np.argsort(-risk[free], kind="stable")].tolist():
            is_due = len(chosen) < spare or excess > 0 or risk[row, col] > 0.5
            if not is_due or len(chosen) >= PASS * risk.size:
                break
            if free[row, col]:
                chosen.append((row, col))
                excess -= risk[row, col]
                free[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2] = False
        return chosen
