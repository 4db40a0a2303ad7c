"""How a model did on each region that was held out."""

from msgspec import Struct


class RegionScore(Struct):
    """A pixel that lost its label to the checks counts as wrong."""

    region: str
    label: str
    pixels: int
    accuracy: float | None = None  # None for the only region of a class
    taken_for: str | None = None  # the commonest wrong answer; "" is no label
