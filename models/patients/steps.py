"""The two steps that divide a recipe: wells, `average`, preparations, `join`, patients."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta
from sklearn.base import clone

from ...spectra.arrays import Indices
from ...spectra.errors import SpectideError
from ..card import Selection
from ..examples import Examples
from ..graph.signal import Signal
from ..running import program_for, through
from ..settings import Count, Positive, blamed
from ..steps.base import Step
from ..steps.derivatives import Derivatives

JOINED = "joined features"  # their unit


@dataclass(eq=False, repr=False, kw_only=True)
class Average(Step):
    """Drops outlying replicates of a preparation, and averages the rest if there are `fewest`.

    `limit` is the largest distance between two replicates; without it, one is learnt. `fewest` is
    two unless it is given, or the training data have no replicates.
    """

    name = "average"
    fewest: Count | None = None
    limit: Positive | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class Join(Step):
    """Lays a patient's `preparations` end to end: by default, all that the training data have."""

    name = "join"
    preparations: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None


STAGES: dict[str, type[Step]] = {step.name: step for step in (Average, Join)}


@dataclass(frozen=True)
class Stages:
    wells: tuple[Step, ...]
    average: Average
    preparations: tuple[Step, ...]
    join: Join
    patients: tuple[Step, ...]


def stages_of(steps: Sequence[Step]) -> Stages | None:
    """None for a recipe that labels each spectrum."""
    marks = [(at, step) for at, step in enumerate(steps) if isinstance(step, Average | Join)]
    match marks:
        case []:
            return None
        case [(first, Average() as average), (second, Join() as join)]:
            if reducing := next((step for step in steps[:first] if step.reduces), None):
                raise SpectideError(
                    f"{reducing.name} comes before average, but replicates are compared as "
                    "spectra. Move it after average."
                )
            wells, each, rest = steps[:first], steps[first + 1 : second], steps[second + 1 :]
            return Stages(tuple(wells), average, tuple(each), join, tuple(rest))
    raise SpectideError("a model for patients needs one step average and, after it, one step join.")


@dataclass(eq=False, repr=False, kw_only=True)
class EachPreparation(Step):
    """Runs `steps` on each preparation's part of the joined means, and joins the results."""

    name = "join"
    iterative = True  # it ends a fold, so later steps start from its output
    steps: tuple[Step, ...]
    preparations: tuple[str, ...]
    axis: tuple[float, ...]
    unit: str

    def learn(self, data: Examples) -> None:
        self.fitted_ = [self._learnt(data, part) for part in self._parts()]

    def apply(self, signal: Signal) -> Signal:
        results = list(self._results(signal))
        values = signal.graph.op("Concat", *(result.values for result in results), axis=0)
        return Signal(values, np.arange(1.0, sum(result.width for result in results) + 1), JOINED)

    def traced(self, selection: Selection) -> Iterator[Selection]:
        """A choice among the joined features, as wavenumbers by preparation and derivative."""
        if selection.unit != JOINED:
            yield selection
            return
        chosen = [np.arange(round(low) - 1, round(high)) for low, high in selection.ranges]
        width, start = len(self.axis) * len(self.preparations), 0
        results = self._results(Signal.raw(np.arange(1.0, width + 1), ""))
        for name, steps, result in zip(self.preparations, self.fitted_, results, strict=True):
            places, orders, unit = result.axis, np.zeros(result.width, int), result.unit
            if steps and isinstance(last := steps[-1], Derivatives):
                places, orders, unit = last.wavenumbers_, last.derivatives_, self.unit
            own = [f[(f >= start) & (f < start + result.width)] - start for f in chosen]
            for order in np.unique(orders).tolist():
                parts = [places[features[orders[features] == order]] for features in own]
                if ranges := [(float(p.min()), float(p.max())) for p in parts if len(p)]:
                    yield Selection(selection.step, unit, ranges, order, name)
            start += result.width

    def _parts(self) -> list[Indices]:
        count = len(self.preparations)
        return np.split(np.arange(count * len(self.axis)), count)

    def _results(self, signal: Signal) -> Iterator[Signal]:
        for steps, part in zip(self.fitted_, self._parts(), strict=True):
            yield through(
                steps, replace(signal.take(part), axis=np.array(self.axis), unit=self.unit)
            )

    def _learnt(self, data: Examples, part: Indices) -> list[Step]:
        def after(signal: Signal) -> Examples:
            return replace(
                data,
                compute=lambda: program_for(signal)(data.values[:, part])["values"],
                axis=signal.axis,
                unit=signal.unit,
            )

        steps: list[Step] = [clone(step) for step in self.steps]
        signal = Signal.raw(np.array(self.axis), self.unit)
        for step in steps:
            with blamed(step.name):
                step.learn(after(signal))
                signal = step.apply(signal)
        return steps
