"""An operator in place of the robot or the barcode reader."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .errors import OutcomeUnknownError
from .protocols import Health, Settings, Spot


class ManualSettings(Settings, frozen=True):
    bell: bool = True


class Operator:
    settings_type = ManualSettings

    def __init__(self, settings: ManualSettings, ask: Callable[[str], str] = input) -> None:
        self.settings, self.ask = settings, ask

    def status(self) -> Health:
        return Health(True, "An operator is asked at each step.")

    def close(self) -> None:
        """There is no connection."""

    def _prompt(self, request: str) -> str:
        try:
            return self.ask(f"{chr(7) * self.settings.bell}{request}, then press Enter: ")
        except EOFError:
            raise OutcomeUnknownError(
                f'Nobody answered "{request}". Run this in a terminal, with an operator.'
            ) from None


class ManualLoader(Operator):
    senses_plate = True

    def prepare(self, holding: bool = False, *, cleared: bool = False) -> None:
        """An operator needs no homing."""

    def pick(self, spot: Spot) -> None:
        self._prompt(f"Take the top plate from {spot.station}")

    def place(self, spot: Spot) -> None:
        self._prompt(f"Put the plate on {spot.station} and take your hands away")

    @contextmanager
    def showing(self, station: str) -> Iterator[None]:
        self._prompt(f"Hold the plate at {station}")
        yield


class ManualBarcodeReader(Operator):
    """Also serves a hand-held scanner that acts as a keyboard."""

    def read(self) -> str | None:
        return self._prompt("Scan or type the plate's barcode").strip() or None
