"""Keyence BL-series barcode readers."""

from typing import Annotated

from msgspec import Meta

from .errors import DeviceError, NoReplyError, asked_again
from .protocols import Health, Seconds, Settings
from .serial_line import SerialLine

MOTOR_STATES = ("MOTORON", "MOTOROFF")
FAILURES = ("NG", "ERR99")


class KeyenceSettings(Settings, frozen=True):
    port: str
    baud: Annotated[int, Meta(gt=0)] = 9600
    attempts: Annotated[int, Meta(ge=2)] = 4
    timeout: Seconds = 2


class Keyence:
    settings_type = KeyenceSettings

    def __init__(self, settings: KeyenceSettings) -> None:
        self.settings = settings
        self._line = SerialLine(
            "barcode reader", settings.port, settings.baud, "7E1", b"\r", settings.timeout
        )

    def status(self) -> Health:
        try:
            running = asked_again(self._motor) == "MOTORON"
        except DeviceError as error:
            return Health(False, str(error))
        return Health(running, f"The barcode reader's motor is {'on' if running else 'off'}.")

    def close(self) -> None:
        self._line.close()

    def read(self) -> str | None:
        """A code counts once it is read twice running, as the line has no checksum."""
        previous = None
        for _ in range(self.settings.attempts):
            if code := self._read_once():
                if code == previous:
                    return code
                previous = code
        return None

    def _read_once(self) -> str | None:
        # Replies come in order, so once this one is in, no earlier plate's code is on its way.
        asked_again(self._motor)
        self._line.send("LON")
        try:
            code = self._line.wait_for(
                lambda line: line not in MOTOR_STATES, self.settings.timeout, "LON"
            )
        except NoReplyError:  # silence is how it says that it sees no code
            return None
        finally:
            self._line.send("LOFF")
        return code if code.isascii() and code.isprintable() and code not in FAILURES else None

    def _motor(self) -> str:
        self._line.send("RMOTOR")
        return self._line.wait_for(MOTOR_STATES.__contains__, self.settings.timeout, "RMOTOR")
