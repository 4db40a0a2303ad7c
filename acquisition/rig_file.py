"""Reading a rig file as people write it, and the parts that every kind of rig has."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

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


class Alarms(Settings, frozen=True):
    notify: tuple[str, ...] = ()  # Apprise URLs
    silence_minutes: Minutes = 15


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


def _refuse_misread_paths(table: Table) -> None:
    for key, value in table.items():
        if isinstance(value, dict):
            _refuse_misread_paths(value)
        elif isinstance(value, str) and _MISREAD_PATH.search(value):
            raise SpectideError(f"{key} reads as {value!r}. {BACKSLASH_ADVICE}")
