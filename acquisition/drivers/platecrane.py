"""The Hudson PlateCrane EX. Joints are R, Z, P and Y, in motor steps."""

import re
from typing import Annotated

from msgspec import Meta

from .arm import Arm, ArmSettings, Joints
from .errors import NoReplyError, NothingMovedError, OutcomeUnknownError, asked_again
from .serial_line import SerialLine

POSITION = re.compile(r"-?[0-9]+(, -?[0-9]+){3}")
RESULT = re.compile(r"[0-9]{2,4}\x10?")
STATUS = re.compile(r"[0-9]")
FAULTS = {
    "02": "the point is unknown",
    "14": "a fault on the Z axis",
    "21": "a fault on the R axis",
    "1400": "a collision on the Z axis",
}
POINT = "SPECTIDE"


class PlateCraneSettings(ArmSettings, frozen=True, kw_only=True):
    port: str
    baud: Annotated[int, Meta(gt=0)] = 9600
    speed: Annotated[int, Meta(ge=1, le=100)] = 50  # percent
    tolerance: Annotated[float, Meta(gt=0)] = 20

    def __post_init__(self) -> None:
        if len(self.safe) != 4:
            raise ValueError("safe needs four joints: R, Z, P and Y")
        super().__post_init__()


class PlateCrane(Arm):
    """Positions come from the settings, as a flat battery corrupts those taught to the robot."""

    settings_type = PlateCraneSettings

    def __init__(self, settings: PlateCraneSettings) -> None:
        super().__init__("PlateCrane", settings)
        self.settings = settings
        self._line = SerialLine(
            "PlateCrane", settings.port, settings.baud, "8N1", b"\r\n", settings.timeout
        )

    def close(self) -> None:
        self._line.close()

    def _is_homed(self) -> bool:
        return self._query("STATUS", STATUS) != "0"

    def _position(self) -> Joints:
        return tuple(int(joint) for joint in self._query("GETPOS", POSITION).split(","))

    def _start(self) -> None:
        self._set(f"SPEED {self.settings.speed}")

    def _home(self) -> None:
        self._act("HOME", self.settings.move_timeout)

    def _move(self, target: Joints) -> None:
        self._set(f"LOADPOINT {POINT}, " + ", ".join(str(round(joint)) for joint in target))
        self._act(f"MOVE {POINT}", self.settings.move_timeout)

    def _open(self) -> None:
        self._act("OPEN", self.settings.move_timeout)

    def _grip(self) -> bool:
        self._act("CLOSE", self.settings.move_timeout)
        return True  # how this robot reports an empty grip is not public

    def _set(self, command: str) -> None:
        asked_again(lambda: self._act(command, self.settings.timeout))

    def _act(self, command: str, timeout: float) -> None:
        # Replies come in order, so once a position is in, no earlier result is still on its way.
        self._position()
        code = self._exchange(command, RESULT, timeout).rstrip("\x10")
        if code != "00":
            failure = NothingMovedError if code == "02" else OutcomeUnknownError
            raise failure(f"It answered {command} with {code}: {FAULTS.get(code, 'a fault')}.")

    def _query(self, command: str, shape: re.Pattern[str]) -> str:
        return asked_again(lambda: self._exchange(command, shape, self.settings.timeout))

    def _exchange(self, command: str, shape: re.Pattern[str], timeout: float) -> str:
        """The first line of the right shape after the command's echo."""
        self._line.send(command)
        self._line.wait_for(lambda line: line.endswith(command), timeout, command)
        reply = self._line.wait_for(
            lambda line: shape.fullmatch(line) or not line.isascii(), timeout, command
        )
        if not reply.isascii():
            raise NoReplyError(f"The PlateCrane's reply to {command} was garbled: {reply!r}.")
        return reply
