"""Refusals that several formats share."""

import struct
from importlib import import_module
from types import ModuleType

from ..errors import SpectideError

# How parsers, ours and the libraries', fail on bytes that are not what the format says.
DAMAGE = (struct.error, ValueError, LookupError, TypeError, ArithmeticError, EOFError)


class NoSpectraError(SpectideError):
    """A sound file of something else, such as a background or a sheet of labels."""


def damaged(cause: str) -> SpectideError:
    return SpectideError(
        f"The file is incomplete or damaged: {cause}. Wait until it is written, or copy it again."
    )


def need_bytes(size: int, needed: int) -> None:
    if needed > size:
        raise damaged(f"it has {size} of {needed} bytes")


def library(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise SpectideError(
            "This format needs an extra. In Spectide's source folder, install it with: "
            f'pip install ".[{extra}]"'
        ) from error
