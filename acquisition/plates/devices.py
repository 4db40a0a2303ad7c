"""A rig's drivers, and the tray as the runner may move it."""

from collections.abc import Callable
from dataclasses import dataclass

from ...spectra.errors import SpectideError
from ..drivers import registry
from ..drivers.protocols import BarcodeReader, Device, Loader, Reader, Tray
from ..driving import require_ready
from .rig import PlateRig


@dataclass(frozen=True)
class Devices:
    reader: Reader
    tray: Tray
    loader: Loader
    barcode: BarcodeReader | None

    @classmethod
    def of(cls, rig: PlateRig) -> "Devices":
        """Connects to nothing."""
        try:
            reader = registry.make_reader(rig.reader)
            return cls(
                reader,
                registry.make_tray(rig.tray, reader),
                registry.make_loader(rig.loader),
                None if rig.barcode is None else registry.make_barcode_reader(rig.barcode),
            )
        except SpectideError as error:
            raise SpectideError(f"{rig.path}: {error}") from error

    @property
    def senses_plate(self) -> bool:
        return bool(getattr(self.loader, "senses_plate", False))

    def all(self) -> list[Device]:
        return [self.reader, self.tray, self.loader, *filter(None, [self.barcode])]

    def require_ready(self) -> None:
        """An arm that is not homed or not at its safe position is the runner's to deal with."""
        require_ready(filter(None, [self.reader, self.tray, self.barcode]))

    def close(self) -> None:
        for device in self.all():
            device.close()


class TrackedTray:
    """After a failure or a restart the tray may be anywhere, so it goes through its gate first."""

    def __init__(self, tray: Tray) -> None:
        self._tray = tray
        self._side: str | None = None

    def eject(self) -> None:
        if self._side != "out":
            self._move(self._tray.eject, "out")

    def move_to(self, well: str) -> None:
        if self._side != "in":
            self._move(self._tray.load, "in")
        self._move(lambda: self._tray.move_to(well), "in")

    def forget(self) -> None:
        """Once an operator may have moved it."""
        self._side = None

    def _move(self, move: Callable[[], None], side: str) -> None:
        self._side = None
        move()
        self._side = side
