"""A Bruker spectrometer, driven through OPUS."""

import re
import time
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

from msgspec import Meta

from ...spectra.errors import SpectideError
from ...spectra.reading import read
from .errors import DeviceError, NoReplyError, NothingMovedError, OutcomeUnknownError, asked_again
from .opus_commands import (
    UNQUOTABLE,
    NotCompletedError,
    as_sample_name,
    function_call,
    lines_after_ok,
)
from .opus_transports import Dde, Http, Pipe, Transport
from .protocols import Health, Port, Seconds, Settings

POLL_S = 0.1
DIAGNOSES = {
    -1: Health(False, "OPUS has no instrument connected."),
    0: Health(True, "The instrument is healthy."),
    1: Health(True, "The instrument has warnings; see its status in OPUS."),
    2: Health(False, "The instrument has errors and cannot measure; see its status in OPUS."),
    3: Health(True, "The instrument has warnings and alarms; see its status in OPUS."),
}


class OpusSettings(Settings, frozen=True):
    experiment: str  # the .xpm file's full path, as OPUS sees it
    output: str  # the folder for spectra, as OPUS sees it
    local_output: str | None = None  # the same folder from here, where that differs
    transport: Literal["http", "pipe", "dde"] = "http"
    host: str = "127.0.0.1"
    port: Port = 80
    pipe: str = r"\\.\pipe\OPUS"
    pipe_line_end: Literal["\r\n", "\n"] = "\r\n"
    encoding: Literal["cp1252", "utf-8"] = "cp1252"
    scans: Annotated[int, Meta(ge=1)] | None = None
    background_scans: Annotated[int, Meta(ge=1)] | None = None
    ask_if_busy: bool = True
    timeout: Seconds = 10
    measure_timeout: Seconds = 1000

    def __post_init__(self) -> None:
        for name, path in {"experiment": self.experiment, "output": self.output}.items():
            if not PureWindowsPath(path).root:
                raise ValueError(f"{name} must be a full path, not {path!r}")
            encodable = path.encode(self.encoding, "replace").decode(self.encoding) == path
            if UNQUOTABLE.search(path) or not encodable:
                raise ValueError(
                    f"{name} is {path!r}, but OPUS commands cannot hold quotes, braces, %, #, "
                    f"control characters or letters outside {self.encoding}"
                )


class Opus:
    settings_type = OpusSettings

    def __init__(self, settings: OpusSettings) -> None:
        self.settings = settings
        self._transport = _transport(settings)
        self._may_be_scanning = True  # an earlier process may have left a scan running

    def status(self) -> Health:
        try:
            numbers = self._numbers("DIAG_STATUS", count=1)
        except DeviceError as error:
            return Health(False, str(error))
        return DIAGNOSES.get(numbers[0], Health(False, f"OPUS reports status {numbers[0]}."))

    def close(self) -> None:
        self._transport.close()

    def act(self, command: str, timeout: float | None = None) -> list[str]:
        """Sends a command once, after any scan has ended. Returns the reply's lines after OK."""
        self._wait_until_idle()
        self._may_be_scanning = True
        lines = self._exchange(command, timeout or self.settings.timeout)
        self._may_be_scanning = False
        return lines

    def measure_background(self) -> None:
        command = function_call(
            "MeasureReference (0, ", **self._experiment(), NSR=self.settings.background_scans
        )
        self.act(command, self.settings.measure_timeout)

    def measure(self, name: str, sample: str = "") -> Path:
        path = self._path(name)
        self._wait_until_idle()
        if path.exists():  # it would pass for this measurement's file after a lost reply
            raise NothingMovedError(f"{path} exists already. Give each measurement a new name.")
        command = function_call(
            "MeasureSample (0, ",
            **self._experiment(),
            NAM=name,
            PTH=self.settings.output,
            SNM=as_sample_name(sample or name),
            NSS=self.settings.scans,
            MDM=0,
        )
        try:
            lines = self.act(command, self.settings.measure_timeout)
        except NoReplyError as error:
            return self._after_lost_reply(name, error)
        except NotCompletedError as error:
            raise self._failed_scan(path, str(error)) from error
        saved = [found[1] for line in lines if (found := re.fullmatch(r'"(.+)" \d+', line))]
        if not saved:
            return self._after_short_reply(name, lines)
        self._unload(saved[0])
        if PureWindowsPath(saved[0]).name != path.name or not self._is_whole_soon(path):
            raise OutcomeUnknownError(
                f"OPUS saved {saved[0]}, but there is no whole file at {path}. Set local_output "
                "to OPUS's output folder as this computer sees it."
            )
        return path

    def find(self, name: str) -> Path | None:
        path = self._path(name)
        self._wait_until_idle()
        return path if path.exists() and self._is_whole_soon(path) else None

    def _after_lost_reply(self, name: str, error: NoReplyError) -> Path:
        path = self._path(name)
        with suppress(DeviceError):
            self._wait_until_idle()
        if not self._is_whole_soon(path):
            raise OutcomeUnknownError(
                f"{error} There is no whole file at {path}. Look at OPUS before measuring again."
            ) from error
        separator = "/" if self.settings.output.startswith("/") else "\\"
        self._unload(self.settings.output.rstrip(separator) + separator + path.name)
        return path

    def _after_short_reply(self, name: str, lines: list[str]) -> Path:
        """A failed scan answers without a path, and so may a garbled reply."""
        if found := self.find(name):
            return found
        raise self._failed_scan(self._path(name), f"The scan failed: OPUS answered {lines}.")

    def _failed_scan(self, path: Path, reason: str) -> DeviceError:
        if path.exists():
            return OutcomeUnknownError(f"{reason} It left {path}, which may be incomplete.")
        return NothingMovedError(reason)

    def _unload(self, path: str) -> None:
        """Frees OPUS's memory. The spectrum is saved by now, so a failure here loses nothing."""
        if not UNQUOTABLE.search(path):
            with suppress(DeviceError, UnicodeError):
                self._exchange(f'UNLOAD_FILE "{path}"', self.settings.timeout)

    def _is_whole_soon(self, path: Path) -> bool:
        deadline = time.monotonic() + self.settings.timeout
        while True:
            with suppress(SpectideError, OSError):
                return len(read(path)) > 0
            if time.monotonic() > deadline:
                return False
            time.sleep(POLL_S)

    def _wait_until_idle(self) -> None:
        """A tray that moved during a scan would put one well's name on another's spectrum."""
        deadline = time.monotonic() + self.settings.measure_timeout
        while self._may_be_scanning and self.settings.ask_if_busy and self._is_scanning():
            if time.monotonic() > deadline:
                raise NothingMovedError(
                    f"OPUS has been measuring for over {self.settings.measure_timeout:g} s. "
                    "Look for a dialog that waits for an answer."
                )
            time.sleep(POLL_S)
        self._may_be_scanning = False

    def _is_scanning(self) -> bool:
        main_thread = set(self._numbers("FIND_FUNCTION 0"))
        return any(
            set(self._numbers(f"FIND_FUNCTION {function}")) - main_thread
            for function in ("MeasureSample", "MeasureReference")
        )

    def _numbers(self, query: str, count: int | None = None) -> list[int]:
        def ask() -> list[int]:
            lines = self._exchange(query, self.settings.timeout)
            numeric = all(re.fullmatch(r"-?[0-9]+", line) for line in lines)
            if not numeric or count not in (None, len(lines)):
                raise NoReplyError(f"OPUS answered {query} with {lines}.")
            return [int(line) for line in lines]

        try:
            return asked_again(ask)
        except NotCompletedError as error:
            raise NothingMovedError(str(error)) from error

    def _exchange(self, command: str, timeout: float) -> list[str]:
        return lines_after_ok(command, self._transport.exchange(command, timeout))

    def _experiment(self) -> dict[str, str]:
        *_, name = re.split(r"[\\/]", self.settings.experiment)
        return {"EXP": name, "XPP": self.settings.experiment[: -len(name) - 1]}

    def _path(self, name: str) -> Path:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name):
            raise NothingMovedError(f"{name!r} cannot name a file. Use letters, digits, - and _.")
        return Path(self.settings.local_output or self.settings.output) / f"{name}.0"


def _transport(settings: OpusSettings) -> Transport:
    match settings.transport:
        case "http":
            return Http(settings.host, settings.port, settings.encoding, settings.timeout)
        case "pipe":
            return Pipe(settings.pipe, settings.pipe_line_end, settings.encoding, settings.timeout)
        case "dde":
            return Dde(settings.encoding)
