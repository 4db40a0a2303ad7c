"""The rig file of a plate reader and its robot."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ..drivers.protocols import Settings
from ..rig_file import Alarms, Minutes, Table, beside, reader_beside, section


class Plates(Settings, frozen=True):
    map: str
    order: tuple[str, ...] | None = None  # barcodes, the top of the stack first
    input: str = "input"  # the loader's stations
    output: str = "output"
    tray: str = "tray"
    scanner: str = "scanner"
    background_minutes: Minutes = 30
    stale_minutes: Minutes = 60
    clean_run: str | None = None  # the run that measured these plates before they were spotted
    clean_days: Annotated[float, Meta(gt=0)] = 30  # after which its backgrounds are stale
    retry_seconds: Annotated[float, Meta(ge=0, le=86400)] = 120  # before a hand is called for
    remeasure: Annotated[int, Meta(ge=0, le=9)] = 1
    seconds_per_well: Annotated[float, Meta(ge=0, le=86400)] | None = None  # for the plan

    def __post_init__(self) -> None:
        if self.stale_minutes < self.background_minutes:
            raise ValueError("stale_minutes must be at least background_minutes")
        if len({self.input, self.output, self.tray, self.scanner}) < 4:
            raise ValueError("input, output, tray and scanner must be four different stations")


class _File(Settings, frozen=True):
    model: str
    reader: Table
    tray: Table
    loader: Table
    plates: Table
    barcode: Table | None = None
    alarms: Table = {}  # noqa: RUF012 (msgspec copies it)


@dataclass(frozen=True)
class PlateRig:
    """`reader`, `tray`, `loader` and `barcode` are tables for the drivers' registry."""

    path: Path
    model: Path
    map: Path
    clean_run: Path | None
    plates: Plates
    alarms: Alarms
    reader: Table
    tray: Table
    loader: Table
    barcode: Table | None


def plate_rig(path: Path, table: Table) -> PlateRig:
    file = section("", table, _File)
    plates = section("plates", file.plates, Plates)
    return PlateRig(
        path=path,
        model=beside(path, file.model),
        map=beside(path, plates.map),
        clean_run=beside(path, plates.clean_run) if plates.clean_run else None,
        plates=plates,
        alarms=section("alarms", file.alarms, Alarms),
        reader=reader_beside(path, file.reader),
        tray=file.tray,
        loader=file.loader,
        barcode=file.barcode,
    )
