"""What every step has in common."""

from dataclasses import dataclass
from typing import ClassVar

from sklearn.base import BaseEstimator

from ..examples import Examples
from ..graph.signal import Signal


@dataclass(eq=False, repr=False, kw_only=True)
class Step(BaseEstimator):  # type: ignore[misc]
    """A step's fields are its settings in a recipe; what it learns ends in an underscore.

    `apply` is its only definition: training, `transform` and the model file all run that graph.
    """

    name: ClassVar[str]
    reduces: ClassVar[bool] = False  # its output is features; novelty is judged ahead of it
    iterative: ClassVar[bool] = False  # it runs in a kernel, and is too slow to run twice

    def learn(self, data: Examples) -> None:
        """Fits the step to the output of the steps before it."""

    def apply(self, signal: Signal) -> Signal:
        """Refuses settings that do not suit the signal's axis with a `SpectideError`."""
        raise NotImplementedError
