"""Faults that a simulated device suffers: at seeded rates, or at scripted moments."""

import random
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, cast, get_args

from ...spectra.errors import SpectideError
from ...spectra.sheets import is_number, to_number

Kind = Literal["lost", "late", "garbled", "silent", "missed_grip", "unread"]
DeviceName = Literal["opus", "arm", "barcode", "stage"]
ON_THE_WIRE: tuple[Kind, ...] = ("lost", "late", "garbled", "silent")


@dataclass(frozen=True)
class Fault:
    """Strikes `times` commands that contain the text `command`, after letting `skip` pass."""

    kind: Kind
    device: DeviceName
    command: str = ""
    skip: int = 0
    times: int = 1

    def __post_init__(self) -> None:
        _check(self.kind, get_args(Kind))
        _check(self.device, get_args(DeviceName))


class Faults:
    """`rates` gives each kind's chance per command. `struck` lists what has happened."""

    def __init__(
        self, script: Iterable[Fault] = (), rates: Mapping[Kind, float] | None = None, seed: int = 0
    ) -> None:
        self.rates = dict(rates or {})
        for kind in self.rates:
            _check(kind, get_args(Kind))
        self.struck: list[Fault] = []
        self._script = [(fault, 0) for fault in script]
        # One generator each, so that one device's traffic does not move another's faults.
        self._random = {name: random.Random(f"{seed} {name}") for name in get_args(DeviceName)}
        self._lock = threading.Lock()

    def add(self, fault: Fault) -> None:
        with self._lock:
            self._script.append((fault, 0))

    def clear(self) -> None:
        with self._lock:
            self._script.clear()
            self.rates.clear()

    def draw(self, device: DeviceName, command: str, *kinds: Kind) -> Kind | None:
        """Which of `kinds`, if any, strikes this command."""
        with self._lock:
            due = []
            for index, (fault, seen) in enumerate(self._script):
                if fault.device == device and fault.kind in kinds and fault.command in command:
                    self._script[index] = fault, seen + 1
                    if fault.skip <= seen < fault.skip + fault.times:
                        due.append(fault.kind)
            due += [k for k in kinds if self._random[device].random() < self.rates.get(k, 0)]
            if due:
                self.struck.append(Fault(due[0], device, command))
            return due[0] if due else None


def _check(name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        raise SpectideError(f"A fault names {name!r}. Choose from {', '.join(known)}.")


def rates_from(texts: Iterable[str]) -> dict[Kind, float]:
    """From texts such as `lost=0.01`."""
    rates = {}
    for text in texts:
        kind, _, rate = text.partition("=")
        if not is_number(rate) or not 0 <= to_number(rate) <= 1:
            raise SpectideError(f"The fault {text!r} needs a chance from 0 to 1, as in lost=0.01.")
        rates[cast("Kind", kind.strip().casefold().replace("-", "_"))] = to_number(rate)
    return rates
