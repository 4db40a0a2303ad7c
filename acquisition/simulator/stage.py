"""A TANGO controller with its stage, as its clients see it."""

import math
import time

from ...spectra.sheets import is_number
from ..drivers.protocols import Position
from .faults import Faults
from .wire import Clock, Device

UM_PER_S = 10_000
TRAVEL_UM = (0.0, 100_000.0)  # of either axis, between its limit switches
BAD_INSTRUCTION, PARAMETER_COUNT, LIMIT_SWITCH, EMERGENCY_STOP = 4, 6, 12, 27
MICROMETRES, MILLIMETRES = "1", "2"


class TangoSimulator(Device):
    """It starts in millimetres and with automatic replies on, so a client must set it up.

    `visited` lists its moves' ends. Set `emergency_stop`, or narrow `travel`, to make it fail.
    """

    name = "stage"
    command_end = b"\r"

    def __init__(self, faults: Faults, clock: Clock) -> None:
        super().__init__(faults, clock)
        self.position: Position = (50_000.0, 50_000.0)
        self.travel = TRAVEL_UM
        self.emergency_stop = False
        self.visited: list[Position] = []
        self._rests_at = 0.0
        self.switch_on()

    def switch_on(self) -> None:
        self._units, self._autostatus = [MILLIMETRES] * 2, True
        self._error, self._axes = 0, "@@"

    @property
    def moving(self) -> bool:
        return time.monotonic() < self._rests_at

    def answer(self, command: str) -> str:
        reply = self._query(command) if command.startswith("?") else self._obey(command.split())
        return "" if reply is None else f"{reply}\r"

    def _query(self, command: str) -> str | None:
        places = zip(self.position, self._scales, strict=True)
        replies = {
            "?version": "TANGO-DT-S, simulated",
            "?err": str(self._error),
            "?dim": " ".join(self._units),
            "?statusaxis": f"{'MM' if self.moving else self._axes}--.-",
            "?pos": " ".join(f"{um / scale:.4f}" for um, scale in places),
        }
        if command not in replies:
            self._error = BAD_INSTRUCTION
        return replies.get(command)

    def _obey(self, words: list[str]) -> str | None:
        match words:
            case ["!err"]:
                self._error = 0
            case ["!autostatus", mode]:
                self._autostatus = mode != "0"
            case ["!dim", *units] if len(units) == 2 and {*units} <= {MICROMETRES, MILLIMETRES}:
                self._units = units
            case ["a" | "!a"]:
                self._rests_at = 0
            case ["!moa" | "!mor" as kind, x, y] if is_number(x) and is_number(y):
                self._move((float(x), float(y)), self.position if kind == "!mor" else (0, 0))
                return f"{self._axes}--." if self._autostatus else None
            case ["!moa" | "!mor", *_]:
                self._error = PARAMETER_COUNT
            case _:
                self._error = BAD_INSTRUCTION
        return None

    @property
    def _scales(self) -> list[int]:
        return [1 if unit == MICROMETRES else 1000 for unit in self._units]

    def _move(self, given: Position, origin: Position) -> None:
        if self.emergency_stop:
            self._error = EMERGENCY_STOP
            return
        wanted = [o + g * scale for o, g, scale in zip(origin, given, self._scales, strict=True)]
        x, y = (min(max(um, self.travel[0]), self.travel[1]) for um in wanted)
        self._axes = "".join("@" if a == b else "S" for a, b in zip(wanted, (x, y), strict=True))
        self._error = LIMIT_SWITCH if "S" in self._axes else 0
        if speed := self.clock.speed:
            self._rests_at = time.monotonic() + math.dist(self.position, (x, y)) / UM_PER_S / speed
        self.position = x, y
        self.visited.append(self.position)
