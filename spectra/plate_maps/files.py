"""Which plate and well a spectrum's file is from."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..errors import SpectideError
from ..wells import as_well, well_in_name

_PLACEHOLDERS = {"{plate}": "(?P<plate>[^/]+?)", "{well}": r"(?P<well>[A-P]\d\d?)", "*": "[^/]*"}


@dataclass(frozen=True)
class PlateWell:
    plate: str
    well: str


def locate(path: Path, stated_well: str | None = None, pattern: str | None = None) -> PlateWell:
    """The well is `stated_well`, which the reader found in the file (`FE3`), or else the name's.

    The plate is the name of the file's folder, or what `{plate}` stands for in `pattern`.
    """
    path = path.absolute()
    parts: dict[str, str | None] = {}
    if pattern is not None:
        found = plate_pattern(pattern).search(path.as_posix())
        if found is None:
            raise SpectideError(f"{path} does not fit the pattern {pattern}. Correct either.")
        parts = found.groupdict()
    well = as_well(stated_well or "") or as_well(parts.get("well") or "") or well_in_name(path.name)
    if well is None:
        raise SpectideError(
            f"{path} does not say which well it is from. End its name with the well, as in "
            "serum_A5.0, or give a pattern with {well}."
        )
    return PlateWell(parts.get("plate") or path.parent.name, well)


@lru_cache
def plate_pattern(pattern: str) -> re.Pattern[str]:
    """A pattern such as `{plate}_*_{well}` fits the end of a path, extension or not."""
    pieces = re.split(r"(\{[^{}]*\}|\*+)", pattern.replace("\\", "/"))
    named = [piece for piece in pieces if piece.startswith("{")]
    if not named or len(set(named)) < len(named) or set(named) - _PLACEHOLDERS.keys():
        raise SpectideError(
            f"The pattern {pattern} must have {{plate}}, {{well}} or both, each once. `*` stands "
            "for any text, as in {plate}_*_{well}."
        )
    body = "".join(_PLACEHOLDERS.get(re.sub(r"\*+", "*", p), re.escape(p)) for p in pieces)
    return re.compile(rf"(?:^|/){body}(?:\.\w+)*$", re.IGNORECASE)
