"""The rig file: which devices a run drives, and what it measures with them."""

import re
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from bs4.dammit import UnicodeDammit
from msgspec import Meta

from ..spectra.errors import SpectideError
from ..spectra.sheets import ENCODINGS
from .drivers.protocols import Settings

Minutes = Annotated[float, Meta(gt=0, le=1e6)]
Table = dict[str, Any]
Section = TypeVar("Section", bound=Settings)
BACKSLASH_ADVICE = r"Write a Windows path in single quotes, as in 'C:\OPUS\data'."
_MISREAD_PATH = re.compile(r"[\b\t\f]|[\r\n](?=[^\r\n])")  # "C:\temp" holds a tab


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


class Alarms(Settings, frozen=True):
    notify: tuple[str, ...] = ()  # Apprise URLs
    silence_minutes: Minutes = 15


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
    kind: Literal["plates"] = "plates"


def load_rig(path: Path) -> PlateRig:
    """Checks the file alone, and connects to nothing."""
    try:
        return _plate_rig(path.resolve(), read_toml(path))
    except SpectideError as error:
        raise SpectideError(f"{path}: {error}") from error.__cause__


def read_toml(path: Path) -> Table:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise SpectideError(
            f"it cannot be read ({error.strerror}). Name a rig file; deploy/rigs has examples."
        ) from error
    text = UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup or ""
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = BACKSLASH_ADVICE if re.search(r'"[^"\n]*\\', text) else "Mend that line."
        if re.search("= *[\u2018\u2019\u201c\u201d]", text):
            advice = "Use straight quotes, not a word processor's curled ones."
        raise SpectideError(f"it is not valid TOML: {error}. {advice}") from None
    _refuse_misread_paths(table)
    return table


def section(name: str, table: Table, settings: type[Section]) -> Section:
    """`name` is the table's, or empty for the top of the file."""
    known, where = settings.__struct_fields__, f"[{name}]: " if name else ""
    for key in table:
        if key not in known:
            meant = "".join(f" Did you mean {m}?" for m in get_close_matches(key, known, 1))
            raise SpectideError(
                f"{where}{key} is not a setting.{meant} The settings are {', '.join(known)}."
            )
    try:
        return msgspec.convert(table, settings)
    except msgspec.ValidationError as error:
        raise SpectideError(f"{where}{error}. The settings are {', '.join(known)}.") from None


def beside(rig: Path, written: str) -> Path:
    """A path as written in a rig file, with either kind of slash."""
    return rig.parent / Path(written.replace("\\", "/")).expanduser()


def reader_beside(rig: Path, reader: Table) -> Table:
    local = reader.get("local_output")
    return reader | ({"local_output": str(beside(rig, local))} if isinstance(local, str) else {})


def _plate_rig(path: Path, table: Table) -> PlateRig:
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


def _refuse_misread_paths(table: Table) -> None:
    for key, value in table.items():
        if isinstance(value, dict):
            _refuse_misread_paths(value)
        elif isinstance(value, str) and _MISREAD_PATH.search(value):
            raise SpectideError(f"{key} reads as {value!r}. {BACKSLASH_ADVICE}")
