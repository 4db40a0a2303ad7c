"""XY stages on a Märzhäuser TANGO controller."""

import math
import re
import time
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta

from .errors import DeviceError, NoReplyError, NothingMovedError, OutcomeUnknownError, asked_again
from .protocols import Health, Position, Seconds, Settings
from .serial_line import POLL_S, SerialLine

NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
ERRORS = {
    1: "there is no such axis",
    4: "the instruction is unknown",
    5: "a number is out of range",
    6: "the number of parameters is wrong",
    11: "the joystick is active",
    12: "a limit switch is pressed",
    27: "the emergency stop is pressed",
    29: "its amplifiers are off",
    32: "the target is beyond its limits",
}
TROUBLES = {"S": "is on a limit switch", "E": "has an error", "T": "timed out", "-": "is absent"}


class TangoSettings(Settings, frozen=True):
    port: str
    x_limits: Position  # µm: the least and the most that is safe under the objective
    y_limits: Position
    baud: Annotated[int, Meta(gt=0)] = 57600
    framing: Literal["8N1", "8N2"] = "8N1"
    tolerance: Annotated[float, Meta(gt=0, le=1000)] = 1  # µm from the target
    settle: Annotated[float, Meta(ge=0, le=600)] = 0.1  # seconds after a move
    timeout: Seconds = 2
    move_timeout: Seconds = 60

    def __post_init__(self) -> None:
        if any(low >= high for low, high in (self.x_limits, self.y_limits)):
            raise ValueError("x_limits and y_limits each give the lower limit first")


class Tango:
    """It never homes the stage, as that would sweep the holder under the objective."""

    settings_type = TangoSettings

    def __init__(self, settings: TangoSettings) -> None:
        self.settings = settings
        self._line = SerialLine(
            "stage", settings.port, settings.baud, settings.framing, b"\r", settings.timeout
        )

    def status(self) -> Health:
        try:
            version = asked_again(lambda: self._ask("?version", pattern=".*TANGO.*"))
            trouble = _trouble(asked_again(self._axes))
        except DeviceError as error:
            return Health(False, str(error))
        return Health(not trouble, trouble or f"The stage answers: {version.strip()}")

    def close(self) -> None:
        self._line.close()

    def check(self, target: Position) -> None:
        limits = {"x": self.settings.x_limits, "y": self.settings.y_limits}
        for (axis, (low, high)), value in zip(limits.items(), target, strict=True):
            if not low <= value <= high:
                raise NothingMovedError(
                    f"{axis} = {value:g} µm is outside the stage's {axis}_limits, {low:g} to "
                    f"{high:g}. Choose a place within them."
                )

    def move_to(self, target: Position) -> None:
        self.check(target)
        asked_again(self._prepare)
        code = int(self._ask(f"!moa {target[0]:.3f} {target[1]:.3f}", "?err", pattern="[0-9]+"))
        if code:
            reason = ERRORS.get(code, "see its manual")
            raise OutcomeUnknownError(f"The stage reports error {code}: {reason}.")
        self._wait_for_rest()
        time.sleep(self.settings.settle)
        x, y = asked_again(self._position)
        if math.dist((x, y), target) > self.settings.tolerance:
            # Not a reported fault: the command may have been lost, and is safe to send again.
            raise NoReplyError(
                f"The stage is at {x:g}, {y:g} µm and not at {target[0]:g}, {target[1]:g}. "
                "See that nothing is in its way, and leave the joystick alone."
            )

    def _prepare(self) -> None:
        """Before every move: a controller that was switched off may be back to millimetres."""
        units = self._ask("!autostatus 0", "!dim 1 1", "!err", "?dim", pattern="[0-9]+( +[0-9]+)+")
        if units.split()[:2] != ["1", "1"]:
            raise NoReplyError(f"The stage did not change to micrometres: ?dim gives {units}.")

    def _wait_for_rest(self) -> None:
        deadline = time.monotonic() + self.settings.move_timeout
        while "M" in (axes := asked_again(self._axes)):
            if time.monotonic() > deadline:
                with suppress(DeviceError):
                    self._line.send("!a")
                raise OutcomeUnknownError(
                    f"The stage still moved after {self.settings.move_timeout:g} s, and was told "
                    "to stop. Look at it, or raise move_timeout."
                )
            time.sleep(POLL_S)
        if trouble := _trouble(axes):
            raise OutcomeUnknownError(trouble)

    def _axes(self) -> str:
        return self._ask("?statusaxis", pattern="[@MJSADET.-]{2,}").strip()[:2]

    def _position(self) -> Position:
        x, y, *_ = self._ask("?pos", pattern=f"{NUMBER}( +{NUMBER})+").split()
        return float(x), float(y)

    def _ask(self, *commands: str, pattern: str) -> str:
        """Only the last command has a reply. Lines of another shape answer earlier ones."""
        self._line.send("\r".join(commands))
        return self._line.wait_for(
            lambda line: re.fullmatch(pattern, line.strip()), self.settings.timeout, commands[-1]
        )


def _trouble(axes: str) -> str:
    return " ".join(
        f"The stage's {axis} axis {TROUBLES[letter]}."
        for axis, letter in zip("xy", axes, strict=True)
        if letter in TROUBLES
    )
