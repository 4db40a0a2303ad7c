"""The PlateCrane EX, the PF400 and a Keyence barcode reader, as their clients see them."""

import re

from ..drivers.arm import Joints
from .deck import CollisionError, Deck
from .faults import Faults
from .wire import Clock, Device

SECONDS_PER_MOVE = 1.5


class ArmSimulator(Device):
    name = "arm"
    home: Joints = (0, 0, 0, 0)

    def __init__(self, deck: Deck, faults: Faults, clock: Clock) -> None:
        super().__init__(faults, clock)
        self.deck = deck
        self.homed = False
        deck.arm = self.home

    def _travel(self, target: Joints) -> None:
        self.clock.wait(SECONDS_PER_MOVE)
        self.deck.move_arm(target)

    def _go_home(self) -> None:
        self._travel(self.home)
        self.homed = True

    def _grip(self, command: str) -> bool:
        return self.deck.close_gripper(bool(self.faults.draw("arm", command, "missed_grip")))


class PlateCraneSimulator(ArmSimulator):
    command_end = b"\r\n"
    echoes = True

    def __init__(self, deck: Deck, faults: Faults, clock: Clock) -> None:
        super().__init__(deck, faults, clock)
        self._points: dict[str, Joints] = {}

    def answer(self, command: str) -> str:
        if command == "STATUS":
            return f"{self.homed:d}\r\n"
        if command == "GETPOS":
            return ", ".join(f"{joint:.0f}" for joint in self.deck.arm) + "\r\n"
        try:
            return f"{self._result(command)}\x10\r\n"
        except CollisionError:
            return "1400\x10\r\n"

    def _result(self, command: str) -> str:
        match re.split(r",? ", command):
            case ["HOME"]:
                self._go_home()
            case ["LOADPOINT", name, *joints] if len(joints) == 4 and _are_numbers(joints):
                self._points[name] = tuple(map(float, joints))
            case ["MOVE", name] if name not in self._points:
                return "02"
            case ["MOVE", name] if self.homed:
                self._travel(self._points[name])
            case ["OPEN"]:
                self.deck.open_gripper()
            case ["CLOSE"]:
                self._grip(command)
            case ["SPEED", percent] if percent.isdecimal():
                pass
            case _:
                return "99"  # the real code is not public
        return "00"


class PF400Simulator(ArmSimulator):
    """A move is only accepted at first. The arm arrives by the time that it is next asked."""

    def __init__(self, deck: Deck, faults: Faults, clock: Clock) -> None:
        super().__init__(deck, faults, clock)
        self.powered = self.attached = False
        self._fingers = 120.0
        self._target: Joints | None = None

    def answer(self, command: str) -> str:
        try:
            if self._target is not None:
                target, self._target = self._target, None
                self._travel(target)
            return f"{self._query(command) or self._start_up(command) or self._act(command)}\r\n"
        except CollisionError:
            self.powered = self.attached = False
            return "-3100\r\n"

    def _query(self, command: str) -> str | None:
        joints = " ".join(f"{joint:.3f}" for joint in (*self.deck.arm, self._fingers))
        replies = {
            "pd 2800": f"0 {self.homed:d}",
            "state": f"0 {self.powered:d}",
            "wherej": f"0 {joints}",
            "waitForEom": "0",
            "mode 0": "0",
        }
        return replies.get(command)

    def _start_up(self, command: str) -> str | None:
        match command.split():
            case ["hp", "1", _]:
                self.powered = True
            case ["attach", "1"]:
                self.attached = True
            case [verb, *_] if verb not in ("home", "movej", "GraspPlate", "ReleasePlate"):
                return "-2805"
            case _ if not self.powered:
                return "-1046"
            case _ if not self.attached:
                return "-1009"
            case ["home"]:
                self._go_home()
            case _:
                return None if self.homed else "-1021"
        return "0"

    def _act(self, command: str) -> str:
        verb, *words = command.split() or [""]
        match verb, [float(word) for word in words] if _are_numbers(words) else []:
            case "movej", [_, *joints, fingers] if len(joints) == len(self.home):
                if fingers > self._fingers:
                    self.deck.open_gripper()
                self._target, self._fingers = tuple(joints), fingers
            case "GraspPlate", [width, _, _]:
                self._fingers = width
                return "0 -1" if self._grip(command) else "0 0"
            case "ReleasePlate", [width, _]:
                self._fingers = width
                self.deck.open_gripper()
            case _:
                return "-2805"
        return "0"


class KeyenceSimulator(Device):
    name = "barcode"
    command_end = b"\r"

    def __init__(self, deck: Deck, faults: Faults, clock: Clock) -> None:
        super().__init__(faults, clock)
        self.deck = deck

    def answer(self, command: str) -> str:
        if command == "RMOTOR":
            return "MOTORON\r"
        if command != "LON" or (code := self.deck.at_scanner()) is None:
            return ""
        return "NG\r" if self.faults.draw("barcode", command, "unread") else f"{code}\r"


def _are_numbers(words: list[str]) -> bool:
    return all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", word) for word in words)
