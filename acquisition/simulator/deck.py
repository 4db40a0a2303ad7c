"""The physical state that all simulated devices share: where the arm, tray and plates are."""

import math
import threading
from collections.abc import Iterable, Mapping
from typing import NoReturn

from ...spectra.errors import SpectideError
from ...spectra.wells import plate_layout
from ..drivers.arm import Joints, Station
from ..drivers.htsxt import HtsXtSettings, Point
from ..drivers.protocols import Spot

INPUT, OUTPUT, TRAY, SCANNER = "input", "output", "tray", "scanner"
WELL_RADIUS_UM = 1000


class CollisionError(SpectideError):
    """Something hit something, or a plate fell."""


class Deck:
    """Plates are known by their barcodes. Each stack lists its plates from the bottom up."""

    def __init__(
        self, plates: Iterable[str], stations: Mapping[str, Station], tray: HtsXtSettings
    ) -> None:
        self.stacks: dict[str, list[str]] = {INPUT: list(plates)[::-1], TRAY: [], OUTPUT: []}
        self.held: str | None = None
        self.closed = False
        self.arm: Joints = ()
        self.tray: Point = tray.gate
        self.collisions: list[str] = []
        self._stations, self._tray = stations, tray
        self._wells = {well: tray.position(well) for well in plate_layout(tray.wells).wells}
        self._spots = {
            station.at(level): Spot(name, level)
            for name, station in stations.items()
            for level in range(station.levels)
        }
        self._lock = threading.Lock()

    def move_arm(self, target: Joints) -> None:
        with self._lock:
            if target == self.arm:
                return
            leaving, arriving = self._spots.get(self.arm), self._spots.get(target)
            for spot, other_end in ((leaving, target), (arriving, self.arm)):
                if spot and other_end != self._stations[spot.station].path[-1]:
                    self._collide(f"The arm moved sideways through {spot.station}.")
            if arriving and arriving.station in self.stacks:
                self._check_arrival(arriving)
            self.arm = target

    def close_gripper(self, miss: bool = False) -> bool:
        """Whether it now holds a plate."""
        with self._lock:
            spot = self._spots.get(self.arm)
            stack = self.stacks.get(spot.station, []) if spot else []
            if spot and not (self.closed or miss) and len(stack) == spot.level + 1:
                self.held = stack.pop()
            self.closed = True
            return self.held is not None

    def open_gripper(self) -> None:
        with self._lock:
            plate, self.held, self.closed = self.held, None, False
            if plate is None:
                return
            spot = self._spots.get(self.arm)
            stack = self.stacks.get(spot.station) if spot else None
            if spot is None or stack is None or len(stack) != spot.level:
                self._collide(f"Plate {plate} was dropped.")
            stack.append(plate)

    def move_tray(self, target: Point) -> None:
        with self._lock:
            if target == self.tray:
                return
            if self._arm_is_at(TRAY):
                self._collide("The tray moved while the arm was in it.")
            ends = {self.tray, target}
            if self._tray.ejected in ends and self._tray.gate not in ends:
                self._collide("The tray hit the housing, as it did not pass through the gate.")
            self.tray = target

    def in_beam(self) -> tuple[str, str] | None:
        """The plate and well that the spectrometer sees."""
        with self._lock:
            for plate in self.stacks[TRAY]:
                for well, position in self._wells.items():
                    if math.dist(position, self.tray) < WELL_RADIUS_UM:
                        return plate, well
            return None

    def at_scanner(self) -> str | None:
        with self._lock:
            return self.held if self._arm_is_at(SCANNER) else None

    def _arm_is_at(self, station: str) -> bool:
        return self._spots.get(self.arm) == Spot(station)

    def _check_arrival(self, spot: Spot) -> None:
        if spot.station == TRAY and self.tray != self._tray.ejected:
            self._collide("The arm reached for the tray while it was inside the instrument.")
        stack = self.stacks[spot.station]
        if len(stack) > spot.level + (not self.closed):  # open fingers pass around one plate
            self._collide(f"The arm hit plate {stack[-1]} at {spot.station}.")

    def _collide(self, what: str) -> NoReturn:
        self.collisions.append(what)
        raise CollisionError(what)


class HandLoadedDeck(Deck):
    """An unseen operator empties the tray when it comes out, and fills it before it goes in."""

    def move_tray(self, target: Point) -> None:
        was_out, is_out = (point == self._tray.ejected for point in (self.tray, target))
        super().move_tray(target)
        if was_out != is_out:
            source, destination = (TRAY, OUTPUT) if is_out else (INPUT, TRAY)
            with self._lock:
                if self.stacks[source]:
                    self.stacks[destination].append(self.stacks[source].pop())
