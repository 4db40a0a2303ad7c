"""OPUS with an HTS-XT or a microscope, as its clients see it."""

import itertools
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ...spectra.spectra import Spectra
from .deck import CollisionError
from .faults import Faults
from .opus_file import opus_file
from .wire import Clock, Device, Receive, Send

SECONDS_PER_SCAN = 0.44  # a VERTEX 70 takes 14.1 s over 32
DEFAULT_SCANS = 32
MAIN_THREAD, SCAN_THREAD = "1001", "1002"
UNKNOWN_COMMAND, BAD_NAME, INCOMPLETE, NOT_COMPLETED = 2, 5, 6, 9
CALL = re.compile(r"(?:COMMAND_LINE )?([A-Za-z ]+?) ?\(0, ?\{(.*)\}\);?")
PARAMETER = r"([A-Z0-9]{3})=(?:'([^']*)'|(-?[0-9]+))"


@dataclass(frozen=True)
class Measurement:
    """What was really in the beam. `plate` and `well` are None where that was no well."""

    plate: str | None
    well: str | None
    path: Path


SpectrumOf = Callable[[Measurement], Spectra]


class Holder(Protocol):
    """What carries the samples: a plate rig's deck, or a microscope's stage."""

    def in_beam(self) -> tuple[str, str] | None: ...

    def move_tray(self, target: tuple[int, int]) -> None: ...


class OpusSimulator(Device):
    """It writes only inside `output`, whatever a command asks."""

    name = "opus"
    encoding = "cp1252"

    def __init__(
        self, deck: Holder, faults: Faults, clock: Clock, output: Path, spectrum_of: SpectrumOf
    ) -> None:
        super().__init__(faults, clock)
        self.deck = deck
        self.output, self.spectrum_of = output.resolve(), spectrum_of
        self.diagnosis = 0
        self.measurements: list[Measurement] = []
        self.backgrounds: list[tuple[str, str] | None] = []
        self.loaded: set[str] = set()
        self._running: str | None = None
        self._bench = threading.Lock()

    def carry_out(self, command: str) -> str:
        return self.answer(command)  # queries are answered during a scan

    def converse_http(self, receive: Receive, send: Send) -> None:
        request = b""
        while not re.search(rb"\n\r?\n", request):
            if not (more := receive()):
                return
            request += more
        found = re.match(rb"GET /OpusCommand\.htm\?(\S+)( HTTP/1\.[01])?\r?\n", request)
        if found:
            command = found[1].decode(self.encoding, "replace").replace("%20", " ")
            reply, fault = self.respond(command)
            if fault in ("late", "silent"):
                receive()  # until the client gives up
            send(reply.replace(b"\n", b"\n\r\n"))

    def answer(self, command: str) -> str:
        return "".join(f"{line}\n" for line in self._lines(command))

    def _lines(self, command: str) -> list[str]:
        match command.split(" ", 1):
            case ["GET_VERSION"]:
                return ["20190310"]
            case ["COMMAND_SAY", text]:
                return [text]
            case ["DIAG_STATUS"]:
                return ["OK", str(self.diagnosis)]
            case ["FIND_FUNCTION", "0"]:
                return ["OK", MAIN_THREAD]
            case ["FIND_FUNCTION", function]:
                return ["OK", SCAN_THREAD] if function == self._running else ["OK"]
            case ["UNLOAD_FILE", path]:
                self.loaded.discard(path.strip('"'))
                return ["OK"]
        call = CALL.fullmatch(command)
        return self._call(call[1], call[2]) if call else _error(UNKNOWN_COMMAND)

    def _call(self, function: str, arguments: str) -> list[str]:
        functions: dict[str, Callable[[dict[str, Any]], list[str]]] = {
            "MeasureSample": self._measure_sample,
            "MeasureReference": self._measure_reference,
            "Stage Control": self._move_tray,
        }
        if function not in functions:
            return _error(UNKNOWN_COMMAND)
        if re.sub(PARAMETER, "", arguments).strip(", "):
            return _error(BAD_NAME)
        given = {k: int(n) if n else text for k, text, n in re.findall(PARAMETER, arguments)}
        if self.diagnosis in (-1, 2) or not self._bench.acquire(blocking=False):
            return _error(NOT_COMPLETED)
        try:
            self._running = function
            return functions[function](given)
        except (CollisionError, OSError):
            return _error(NOT_COMPLETED)
        finally:
            self._running = None
            self._bench.release()

    def _move_tray(self, given: dict[str, Any]) -> list[str]:
        if not all(isinstance(given.get(key), int) for key in ("NOX", "NOY")):
            return _error(INCOMPLETE)
        self.deck.move_tray((given["NOX"], given["NOY"]))
        return ["OK"]

    def _measure_reference(self, given: dict[str, Any]) -> list[str]:
        self.clock.wait(SECONDS_PER_SCAN * given.get("NSR", DEFAULT_SCANS))
        self.backgrounds.append(self.deck.in_beam())
        return ["OK", "0"]

    def _measure_sample(self, given: dict[str, Any]) -> list[str]:
        stem = Path(str(given.get("PTH", self.output)), str(given.get("NAM", "Test"))).resolve()
        if self.output not in stem.parents:
            return _error(NOT_COMPLETED)
        scans = given.get("NSS", DEFAULT_SCANS)
        self.clock.wait(SECONDS_PER_SCAN * scans)
        paths = (Path(f"{stem}.{number}") for number in itertools.count())
        path = next(path for path in paths if not path.exists())
        plate, well = self.deck.in_beam() or (None, None)
        measurement = Measurement(plate, well, path)
        spectrum = self.spectrum_of(measurement)
        sample = str(given.get("SNM", ""))
        path.write_bytes(opus_file(spectrum.axis, spectrum.values[0], sample, scans))
        self.measurements.append(measurement)
        self.loaded.add(str(path))
        return ["OK", "1", f'"{path}" 1', str(743 + len(self.measurements)), "0"]


def _error(code: int) -> list[str]:
    return [f"Error in simulated OPUS. ID: {code}"]
