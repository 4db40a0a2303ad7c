"""The tray of a Bruker HTS-XT, which OPUS moves. Positions are (x, y) in µm."""

import time
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from ...spectra.wells import as_well, plate_layout, well_position
from .errors import NothingMovedError, OutcomeUnknownError
from .opus import Opus
from .opus_commands import function_call
from .protocols import Health, Reader, Settings

Point = tuple[int, int]
PITCH_UM = {96: 9000, 384: 4500}  # ANSI/SLAS 4; makers of 24-well plates differ
PITCH_TOLERANCE = 0.02


class HtsXtSettings(Settings, frozen=True):
    wells: Literal[24, 96, 384]
    first_well: Point  # A1
    last_well: Point  # the opposite corner: H12 or P24
    gate: Point  # the way out and back in leads through here
    ejected: Point
    end_of_first_row: Point | None = None  # A12 or A24, for a plate that lies askew
    settle: Annotated[float, Meta(ge=0, le=600)] = 2  # seconds after each move

    def __post_init__(self) -> None:
        pitches = np.hypot(*self.steps().T)
        expected = PITCH_UM.get(self.wells, pitches.mean())
        if not pitches.all() or np.abs(pitches / expected - 1).max() > PITCH_TOLERANCE:
            raise ValueError(
                f"the corners put rows {pitches[0]:.0f} µm and columns {pitches[1]:.0f} µm apart, "
                f"which does not fit a plate of {self.wells} wells; check wells and the corners"
            )

    def steps(self) -> np.ndarray:
        """The move from one row to the next, and from one column to the next."""
        layout = plate_layout(self.wells)
        corner = np.array(self.end_of_first_row or (self.first_well[0], self.last_well[1]))
        down, across = self.last_well - corner, corner - self.first_well
        return np.array([down / (layout.rows - 1), across / (layout.cols - 1)])

    def position(self, well: str) -> Point:
        if as_well(well) is None or well not in plate_layout(self.wells):
            raise NothingMovedError(f"A plate of {self.wells} wells has no well {well!r}.")
        x, y = np.rint(self.first_well + well_position(well) @ self.steps())
        return int(x), int(y)


class HtsXt:
    """No reply that gives the tray's position is public, so a move is never repeated here."""

    settings_type = HtsXtSettings

    def __init__(self, settings: HtsXtSettings, reader: Reader) -> None:
        if not isinstance(reader, Opus):
            raise NothingMovedError('The HTS-XT tray needs a reader with driver = "opus".')
        self.settings, self._opus = settings, reader
        self._inside = False  # known to be, that is

    def status(self) -> Health:
        return self._opus.status()

    def close(self) -> None:
        """The connection is the reader's."""

    def eject(self) -> None:
        self.load()
        self._inside = False
        try:
            self._go(self.settings.ejected)
        except NothingMovedError as error:
            raise OutcomeUnknownError(f"The tray stopped on its way out. {error}") from error

    def load(self) -> None:
        self._go(self.settings.gate)
        self._inside = True

    def move_to(self, well: str) -> None:
        position = self.settings.position(well)
        if not self._inside:
            raise NothingMovedError("The tray may be outside the instrument. Load it first.")
        self._go(position)

    def _go(self, point: Point) -> None:
        command = function_call("Stage Control(0,", ",", NOX=point[0], NOY=point[1])
        try:
            self._opus.act(command)
        except OutcomeUnknownError as error:
            raise OutcomeUnknownError(f"The tray may not be at {point}. {error}") from error
        time.sleep(self.settings.settle)  # whether OK means arrival is not public
