"""How pixels that an adaptive map did not measure are told apart from those that it did."""

from collections.abc import Iterable

import numpy as np

from ...spectra.arrays import Array
from ...spectra.status import Status
from .reader import Entry

INFERRED = "inferred"  # in place of a status
INFERRED_COLOUR = "#8b98a8"  # in layers of numbers and statuses, where such a pixel has none
SHADE = 0.8  # of its class's brightness


def count_inferred(entries: Iterable[Entry]) -> int:
    return sum(entry.spectra for entry in entries if entry.inferred)


def inferred_reason(neighbour: int) -> str:
    return f"not measured; taken from a nearby point that is {Status(neighbour).text}"


def shaded(colour: str) -> str:
    channels = shaded_channels(np.frombuffer(bytes.fromhex(colour[1:7]), np.uint8))
    return f"#{channels.tobytes().hex()}"


def shaded_channels(channels: Array) -> Array:
    return np.asarray(np.rint(channels * SHADE), np.uint8)
