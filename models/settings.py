"""Checks the settings of a step or classifier against its annotations."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from ..spectra.errors import SpectideError

Count = Annotated[int, msgspec.Meta(ge=1)]
Order = Annotated[int, msgspec.Meta(ge=0, le=12)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e30)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Range = tuple[float, float]


@contextmanager
def blamed(culprit: str) -> Iterator[None]:
    """Puts the name of the file or step in front of a refusal from within."""
    try:
        yield
    except SpectideError as error:
        error.args = (f"{culprit}: {error}",)
        raise


def checked(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings of a dataclass, converted to their types."""
    hints = get_type_hints(kind, include_extras=True)
    known = [field.name for field in fields(kind)]
    settings = {}
    for key, value in given.items():
        name = one_of(key, known, "setting")
        if get_origin(hints[name]) is Literal and isinstance(value, str):
            value = one_of(value, get_args(hints[name]), f"value for {name}")
        try:
            plain = msgspec.to_builtins(value, enc_hook=lambda value: np.asarray(value).tolist())
            settings[name] = msgspec.convert(plain, hints[name], strict=False)
        except msgspec.ValidationError as error:
            raise SpectideError(f"{name} = {value!r} will not do. {error}.") from None
    return settings


def one_of(word: object, choices: Iterable[str], what: str) -> str:
    """The choice that a user means, whatever the letter case."""
    spelling = {choice.casefold(): choice for choice in choices}
    typed = str(word).strip().casefold()
    if typed in spelling:
        return spelling[typed]
    close = get_close_matches(typed, spelling, n=1)
    hint = f" Did you mean {spelling[close[0]]!r}?" if close else ""
    listed = f"Choose from: {', '.join(spelling.values())}." if spelling else "There are none."
    raise SpectideError(f"{word!r} is not a known {what}.{hint} {listed}")
