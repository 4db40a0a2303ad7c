"""What a run needs of its devices.

A driver connects on first use and serves one thread. Every failure is a `DeviceError`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Protocol, runtime_checkable

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(gt=0, le=86400)]
Port = Annotated[int, Meta(ge=1, le=65535)]
Micrometres = Annotated[float, Meta(ge=-1e7, le=1e7)]
Position = tuple[Micrometres, Micrometres]
ArmEvent = Literal["homing", "fingers moving", "holding", "empty"]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of each driver's settings."""


class Health(NamedTuple):
    ready: bool
    detail: str


class Spot(NamedTuple):
    """Where a plate can rest. Level 0 is the bottom of a stack."""

    station: str
    level: int = 0


@runtime_checkable
class Device(Protocol):
    def status(self) -> Health:
        """Moves and changes nothing, and reports a failure instead of raising it."""

    def close(self) -> None:
        """Lets go of the connection, and leaves the device as it is."""


@runtime_checkable
class Reader(Device, Protocol):
    def measure_background(self) -> None: ...

    def measure(self, name: str, sample: str = "") -> Path:
        """Measures what is in the beam into a file. Each `name` serves one measurement."""

    def find(self, name: str) -> Path | None:
        """The whole file of an earlier `measure`, once any scan in progress has ended."""


@runtime_checkable
class Tray(Device, Protocol):
    def eject(self) -> None: ...

    def load(self) -> None: ...

    def move_to(self, well: str) -> None: ...


@runtime_checkable
class Stage(Device, Protocol):
    def check(self, target: Position) -> None:
        """Refuses a place beyond the travel limits, without connecting."""

    def move_to(self, target: Position) -> None:
        """Returns once the stage rests there. It is safe to repeat after a lost reply."""


@runtime_checkable
class Loader(Device, Protocol):
    def prepare(self, holding: bool = False, *, cleared: bool = False) -> None:
        """Comes first, and again after an unknown outcome.

        `holding` says whether a plate is in the gripper. `cleared` says that an operator has seen
        that the arm may move from wherever it is.
        """

    def pick(self, spot: Spot) -> None: ...

    def place(self, spot: Spot) -> None: ...

    def showing(self, station: str) -> AbstractContextManager[None]:
        """Holds the plate at a station, such as the barcode reader, and brings it back."""


@runtime_checkable
class Recoverable(Protocol):
    """A loader whose interrupted action can be settled without an operator."""

    def report_to(self, listener: Callable[[ArmEvent], None]) -> None:
        """`listener` hears before homing, and before and after the fingers move at a station."""

    def fingers_open(self) -> bool | None:
        """None where the loader cannot tell."""

    def withdraw(self, spot: Spot | None) -> None:
        """Back to the safe position from the route to `spot`, or from home for None."""


@runtime_checkable
class BarcodeReader(Device, Protocol):
    def read(self) -> str | None:
        """The code in view, or None where none could be read."""
