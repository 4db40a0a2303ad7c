"""Lines of text on a serial port, or on one of pyserial's URLs such as socket://host:port."""

import time
from collections.abc import Callable

import serial

from .errors import NoReplyError, NothingMovedError

POLL_S = 0.02


class SerialLine:
    def __init__(
        self, device: str, port: str, baud: int, framing: str, end: bytes, timeout: float
    ) -> None:
        self._name = f"The {device} on {port}"
        self._url, self._baud, self._framing = port, baud, framing
        self._end, self._timeout = end, timeout
        self._port: serial.Serial | None = None
        self._received = b""

    def send(self, command: str) -> None:
        """Whatever has arrived so far belongs to earlier commands, and is dropped."""
        self._received = b""
        try:
            port = self._open()
            while port.in_waiting:
                port.read(port.in_waiting)
        except (OSError, ValueError) as error:
            self.close()
            raise NothingMovedError(
                f"{self._name} cannot be reached ({error}). Check the cable and the port's name, "
                "and that no other program has it open."
            ) from error
        try:
            port.write(command.encode("ascii") + self._end)
        except OSError as error:
            raise self._broken(error) from error

    def wait_for(self, wanted: Callable[[str], object], timeout: float, what: str) -> str:
        """The next line that is `wanted`; those before it are dropped."""
        deadline = time.monotonic() + timeout
        while True:
            while self._end in self._received:
                line, self._received = self._received.split(self._end, 1)
                if wanted(text := line.decode("latin-1")):
                    return text
            if time.monotonic() > deadline:
                raise NoReplyError(f"{self._name} gave no valid reply to {what} in {timeout:g} s.")
            try:
                port = self._open()
                self._received += port.read(port.in_waiting or 1)
            except OSError as error:
                raise self._broken(error) from error

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            port.close()

    def _open(self) -> serial.Serial:
        if self._port is None:
            bits, parity, stops = list(self._framing)
            self._port = serial.serial_for_url(
                self._url,
                self._baud,
                bytesize=int(bits),
                parity=parity,
                stopbits=int(stops),
                timeout=POLL_S,
                write_timeout=self._timeout,
                exclusive=True,
            )
        return self._port

    def _broken(self, error: OSError) -> NoReplyError:
        self.close()
        return NoReplyError(f"{self._name} lost its connection ({error}).")
