"""When a file has been still for long enough to be read, and what a run calls it."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...spectra.block import Stamp

# Seconds. Only our own clock is used, as a share's may be wrong.
TICK = 0.016  # of a file system's clock: a write within it may leave the date as it was
COARSE_TICK = 2.1  # where dates are whole seconds


@dataclass(frozen=True)
class Sighting:
    stamp: Stamp
    at: float

    def still_for(self, seconds: float = 0.0) -> float:
        """The time by which it will have been unchanged for `seconds`, and for a clock's tick."""
        coarse = self.stamp.modified_ns % 1_000_000_000 == 0
        return self.at + max(seconds, COARSE_TICK if coarse else TICK)


def source_name(path: Path, base: Path) -> str:
    """Relative to the run's first input, so that a run can be resumed after both have moved."""
    if path.drive != base.drive:
        return path.as_posix()
    return Path(os.path.relpath(path, base)).as_posix()
