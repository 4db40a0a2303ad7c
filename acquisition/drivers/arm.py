"""Picking and placing with any arm that moves to joint positions.

Every action starts and ends at the safe position, and checks each arrival.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from msgspec import Meta

from .errors import (
    DeviceError,
    NoPlateError,
    NoReplyError,
    NotClearedError,
    NothingMovedError,
    OutcomeUnknownError,
)
from .protocols import ArmEvent, Health, Seconds, Settings, Spot

Joints = tuple[float, ...]
STILL_FOR_S = 0.25


class Station(Settings, frozen=True):
    path: Annotated[tuple[Joints, ...], Meta(min_length=1)]  # from safe to just clear of it
    grip: Joints  # around the plate at level 0
    rise: Joints | None = None  # what each level of a stack adds to `grip`
    levels: Annotated[int, Meta(ge=1)] = 1

    def __post_init__(self) -> None:
        if self.levels > 1 and not any(self.rise or ()):
            raise ValueError("a station with several levels needs its rise")

    def at(self, level: int) -> Joints:
        if self.rise is None:
            return self.grip
        return tuple(joint + level * rise for joint, rise in zip(self.grip, self.rise, strict=True))


class ArmSettings(Settings, frozen=True):
    safe: Joints
    stations: dict[str, Station]
    tolerance: Annotated[float, Meta(gt=0)] = 1  # in each joint's own unit
    timeout: Seconds = 5
    move_timeout: Seconds = 60

    def __post_init__(self) -> None:
        for name, station in self.stations.items():
            positions = [*station.path, station.grip, station.rise or self.safe]
            if any(len(position) != len(self.safe) for position in positions):
                raise ValueError(f"each position of station {name} needs {len(self.safe)} joints")


class Arm(ABC):
    senses_plate = False  # whether an empty grip is noticed

    def __init__(self, name: str, settings: ArmSettings) -> None:
        self._name, self._arm = name, settings
        self._holding: bool | None = None  # None until `prepare`, and after an unknown outcome
        self._stopped_midway = False
        self._report: Callable[[ArmEvent], None] = lambda event: None

    def status(self) -> Health:
        try:
            if not self._is_homed():
                return Health(False, f"The {self._name} is not homed.")
            self._require_safe()
        except DeviceError as error:
            return Health(False, str(error))
        return Health(True, f"The {self._name} is at its safe position.")

    def prepare(self, holding: bool = False, *, cleared: bool = False) -> None:
        if self._stopped_midway and not cleared:
            raise NotClearedError(
                f"The {self._name} stopped in the middle of an action. An operator must see that "
                "its way is clear."
            )
        homed = self._is_homed()
        if homed and not cleared:
            self._require_safe()
        if holding and not homed and not cleared:
            raise NotClearedError(
                f"The {self._name} needs homing but holds a plate. Take the plate out."
            )
        self._start()
        with self._moving("find its safe position", holding):
            if not homed:
                self._report("homing")
                self._home()
            if cleared or not homed:
                self._follow([self._arm.safe])

    def pick(self, spot: Spot) -> None:
        route = self._route(spot, holding=False)
        with self._moving(f"pick from {_describe(spot)}", True):
            self._open()
            self._follow(route[1:])
            self._report("fingers moving")
            gripped = self._grip()
            if not gripped:
                self._open()
            self._report("holding" if gripped else "empty")
            self._follow(route[-2::-1])
        if not gripped:
            self._holding = False
            raise NoPlateError(f"The {self._name} found no plate at {_describe(spot)}.")

    def place(self, spot: Spot) -> None:
        route = self._route(spot, holding=True)
        with self._moving(f"place at {_describe(spot)}", False):
            self._follow(route[1:])
            self._report("fingers moving")
            self._open()
            self._report("empty")
            self._follow(route[-2::-1])

    @contextmanager
    def showing(self, station: str) -> Iterator[None]:
        route = self._route(Spot(station), holding=True)
        with self._moving(f"carry a plate to {station}", True):
            self._follow(route[1:])
        try:
            yield
        finally:
            with self._moving(f"carry a plate back from {station}", True):
                self._follow(route[-2::-1])

    def report_to(self, listener: Callable[[ArmEvent], None]) -> None:
        self._report = listener

    def fingers_open(self) -> bool | None:
        return None

    def withdraw(self, spot: Spot | None) -> None:
        """Only from rest on one of the route's own positions. `prepare` comes next."""
        position = self._resting_position()
        way = [self._arm.safe]
        if not self._is_homed():
            raise NotClearedError(f"The {self._name} is not homed.")
        if spot is not None:
            station = self._arm.stations[spot.station]
            route = [self._arm.safe, *station.path, station.at(spot.level)]
            reached = [at for at, point in enumerate(route) if self._near(position, point)]
            if not reached:
                raise NotClearedError(
                    f"The {self._name} is at {position}, off its route to {_describe(spot)}."
                )
            way = route[: reached[0]][::-1]
        with self._moving("return to its safe position", False):
            self._follow(way)
        self._holding = None

    def _route(self, spot: Spot, holding: bool) -> list[Joints]:
        """From the safe position to the spot, once it is certain that the arm may set out."""
        station = self._arm.stations.get(spot.station)
        if station is None or not 0 <= spot.level < station.levels:
            known = ", ".join(f"{name} ({s.levels})" for name, s in self._arm.stations.items())
            raise NothingMovedError(
                f"The {self._name} has no {_describe(spot)}. Its stations and levels: {known}."
            )
        if self._holding is None:
            raise NothingMovedError(
                f"It is not known whether the {self._name} holds a plate. Look, then prepare it."
            )
        if self._holding != holding:
            raise NothingMovedError(f"The {self._name} holds {'no' if holding else 'a'} plate.")
        self._require_safe()
        return [self._arm.safe, *station.path, station.at(spot.level)]

    @contextmanager
    def _moving(self, action: str, holding_after: bool) -> Iterator[None]:
        """Once an action has begun, even a plain refusal leaves the arm in some unplanned state."""
        self._holding, self._stopped_midway = None, True
        try:
            yield
        except DeviceError as error:
            raise OutcomeUnknownError(
                f"The {self._name} stopped while trying to {action}. {error} "
                "See where the arm and the plate are before it moves again."
            ) from error
        self._holding, self._stopped_midway = holding_after, False

    def _follow(self, positions: list[Joints]) -> None:
        for target in positions:
            start = self._position()
            position = self._attempt(target)
            if not self._near(position, target) and self._near(position, start):
                position = self._attempt(target)  # it is at rest, and has not set out
            if not self._near(position, target):
                raise OutcomeUnknownError(f"It is at {position} instead of {target}.")

    def _attempt(self, target: Joints) -> Joints:
        """Where the arm comes to rest after one command to move."""
        try:
            self._move(target)
        except NoReplyError:
            return self._resting_position()
        return self._position()

    def _resting_position(self) -> Joints:
        deadline = time.monotonic() + self._arm.move_timeout
        position = self._position()
        while True:
            time.sleep(STILL_FOR_S)
            earlier, position = position, self._position()
            if self._near(position, earlier):
                return position
            if time.monotonic() > deadline:
                raise OutcomeUnknownError("It is still moving.")

    def _require_safe(self) -> None:
        if not self._near(position := self._position(), self._arm.safe):
            raise NotClearedError(
                f"The {self._name} is at {position}, away from its safe position {self._arm.safe}. "
                "An operator must see that its way is clear."
            )

    def _near(self, position: Joints, target: Joints) -> bool:
        if len(position) != len(target):
            raise NothingMovedError(
                f"The {self._name} has {len(position)} joints, but its settings give {len(target)}."
            )
        return all(abs(a - b) <= self._arm.tolerance for a, b in zip(position, target, strict=True))

    @abstractmethod
    def _is_homed(self) -> bool: ...

    @abstractmethod
    def _position(self) -> Joints: ...

    @abstractmethod
    def _start(self) -> None:
        """Whatever must come before the first move, short of moving."""

    @abstractmethod
    def _home(self) -> None: ...

    @abstractmethod
    def _move(self, target: Joints) -> None: ...

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _grip(self) -> bool:
        """False where the arm can tell that it closed on nothing."""


def _describe(spot: Spot) -> str:
    return f"{spot.station} level {spot.level}"
