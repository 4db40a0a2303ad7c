"""The Brooks PreciseFlex PF400, through its TCP command server."""

import re
import socket
from typing import Annotated

from msgspec import Meta

from .arm import Arm, ArmSettings, Joints
from .errors import NoReplyError, NothingMovedError, OutcomeUnknownError, asked_again
from .protocols import Port

REPLY = re.compile(rb"(0(?: +-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?)*|-[0-9]+[ -~]*?) *\r\n")
REFUSALS = {
    -1009: "it is not attached",
    -1012: "a joint would be out of range",
    -1021: "it is not homed",
    -1046: "its power is off",
    -2805: "the command is unknown",
}
FAULTS = {
    -1028: "an emergency stop",
    -3100: "a hard envelope error",
    -3122: "a soft envelope error",
}
Positive = Annotated[float, Meta(gt=0)]


class PF400Settings(ArmSettings, frozen=True, kw_only=True):
    """Positions are as `wherej` gives them, with the gripper's joint left out."""

    host: str
    plate_mm: Positive  # the plate's width between the fingers
    open_mm: Positive
    port: Port = 10100
    gripper_joint: Annotated[int, Meta(ge=1)] = 5  # counted from 1
    profile: Annotated[int, Meta(ge=1)] = 1
    grip_speed: Annotated[int, Meta(ge=1, le=100)] = 50  # percent
    grip_newtons: Positive = 10

    def __post_init__(self) -> None:
        if self.open_mm <= self.plate_mm:
            raise ValueError("open_mm must be wider than plate_mm")
        if self.gripper_joint > len(self.safe) + 1:
            raise ValueError(f"gripper_joint is beyond the arm's {len(self.safe) + 1} joints")
        super().__post_init__()


class PF400(Arm):
    """A connection that misses a reply is dropped, so that a late one reaches nobody."""

    settings_type = PF400Settings
    senses_plate = True

    def __init__(self, settings: PF400Settings) -> None:
        super().__init__("PF400", settings)
        self.settings = settings
        self._socket: socket.socket | None = None
        self._attached = False

    def close(self) -> None:
        connection, self._socket, self._attached = self._socket, None, False
        if connection is not None:
            connection.close()

    def fingers_open(self) -> bool | None:
        asked_again(lambda: self._exchange("waitForEom", self.settings.move_timeout))
        width = self._query("wherej")[self.settings.gripper_joint - 1]
        if abs(width - self.settings.open_mm) <= self.settings.tolerance:
            return True
        return False if abs(width - self.settings.plate_mm) <= self.settings.tolerance else None

    def _is_homed(self) -> bool:
        return self._query("pd 2800") == [1]

    def _position(self) -> Joints:
        joints, gripper = self._query("wherej"), self.settings.gripper_joint
        return (*joints[: gripper - 1], *joints[gripper:])

    def _require_safe(self) -> None:
        super()._require_safe()
        if self._holding is not None and self._query("state") == [0]:
            raise NothingMovedError("The PF400's power is off. Check its emergency stop.")

    def _start(self) -> None:
        wait = self.settings.move_timeout
        asked_again(lambda: self._exchange(f"hp 1 {max(1, round(wait / 2))}", wait))

    def _home(self) -> None:
        self._act("home")

    def _move(self, target: Joints) -> None:
        at = self.settings.gripper_joint - 1
        joints = [*target[:at], *self._query("wherej")[at : at + 1], *target[at:]]
        self._act(f"movej {self.settings.profile} " + " ".join(f"{j:.3f}" for j in joints))
        self._wait_for_arrival()

    def _open(self) -> None:
        self._act(f"ReleasePlate {self.settings.open_mm:g} {self.settings.grip_speed}")
        self._wait_for_arrival()

    def _grip(self) -> bool:
        grip = self.settings
        answer = self._act(f"GraspPlate {grip.plate_mm:g} {grip.grip_speed} {grip.grip_newtons:g}")
        if answer not in ([-1], [0]):
            raise OutcomeUnknownError(f"It answered GraspPlate with {answer}.")
        return answer == [-1]

    def _wait_for_arrival(self) -> None:
        asked_again(lambda: self._act("waitForEom"))

    def _act(self, command: str) -> list[float]:
        if not self._attached:
            self._query("attach 1")
            self._attached = True
        return self._exchange(command, self.settings.move_timeout)

    def _query(self, command: str) -> list[float]:
        return asked_again(lambda: self._exchange(command, self.settings.timeout))

    def _exchange(self, command: str, timeout: float) -> list[float]:
        connection = self._socket or self._connect()
        received = b""
        try:
            connection.settimeout(timeout)
            connection.sendall(f"{command}\n".encode())
            while not received.endswith(b"\n") and (more := connection.recv(4096)):
                received += more
        except OSError as error:
            self.close()
            raise NoReplyError(f"The PF400 gave no reply to {command} ({error}).") from error
        except BaseException:
            self.close()
            raise
        if not REPLY.fullmatch(received):
            self.close()
            raise NoReplyError(f"The PF400 answered {command} with {received!r}.")
        if received.startswith(b"0"):
            return [float(number) for number in received.split()[1:]]
        code = int(re.split(rb"(?<=[0-9])[^0-9]", received)[0])
        self._attached = False
        if code in REFUSALS:
            raise NothingMovedError(f"The PF400 refused {command} ({code}): {REFUSALS[code]}.")
        raise OutcomeUnknownError(
            f"The PF400 answered {command} with {code}: {FAULTS.get(code, 'a fault')}."
        )

    def _connect(self) -> socket.socket:
        host, port = self.settings.host, self.settings.port
        try:
            connection = socket.create_connection((host, port), self.settings.timeout)
        except OSError as error:
            raise NothingMovedError(
                f"The PF400 cannot be reached at {host}:{port} ({error}). Check that it is on and "
                "that its command server runs."
            ) from error
        self._socket = connection
        self._exchange("mode 0", self.settings.timeout)  # terse replies
        return connection
