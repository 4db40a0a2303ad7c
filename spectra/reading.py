"""Reading spectra from any file or folder."""

import os
from importlib import import_module
from pathlib import Path

import numpy as np

from .errors import SpectideError
from .formats.detection import Role, file_role, first_bytes, format_of
from .formats.refusals import DAMAGE
from .spectra import Kind, Spectra
from .units import MICROMETRE, Given

__all__ = ["Role", "file_role", "read"]

PathLike = str | os.PathLike[str]
FORMATS = (
    "OPUS, Agilent, ENVI, OMNIC, SPC, JCAMP-DX, WDF, PerkinElmer, Bruker NMR, CSV, xlsx and Parquet"
)


def read(
    path: PathLike,
    *,
    kind: Kind | None = None,
    unit: str | None = None,
    labels: PathLike | None = None,
) -> Spectra:
    """The spectra in a file, in the data set that the file is part of, or in a folder.

    `kind` and `unit` say what a file does not, as is usual for tables. `labels` is a sheet of file
    names and their labels, for a folder of single spectra.
    """
    from .formats import agilent

    source, given = Path(path).expanduser(), Given(kind, unit)
    try:
        if not source.exists():
            raise SpectideError("There is no such file or folder. Check the path.")
        if labels is not None and not source.is_dir():
            raise SpectideError("A sheet of labels names the files in a folder. Give the folder.")
        if labels is None and agilent.recognises(source):
            spectra = agilent.read(source)
        elif source.is_dir():
            from .folders import read_folder

            sheet = None if labels is None else Path(labels)
            spectra = read_folder(source, lambda file: read(file, kind=kind, unit=unit), sheet)
        else:
            spectra = _read_file(source, given)
        if kind not in (None, spectra.kind):
            raise SpectideError(f"It states that it holds {spectra.kind}. Leave out --kind {kind}.")
        if unit not in (None, MICROMETRE, spectra.unit):
            raise SpectideError(
                f"It states that its axis is in {spectra.unit}. Leave out the unit."
            )
    except SpectideError as error:
        if str(source) in str(error):
            raise
        raise type(error)(f"{source}: {error}") from error
    except OSError as error:
        raise SpectideError(f"{source} cannot be read: {error.strerror or error}.") from error
    return spectra


def _read_file(path: Path, given: Given) -> Spectra:
    if not path.is_file():
        raise SpectideError("It is not a regular file. Save the data to a file first.")
    head = first_bytes(path)
    if not head:
        raise SpectideError("The file is empty. Wait until it is written, or copy it again.")
    name = format_of(path, head)
    if name is None:
        raise SpectideError(f"Its format is not known. Spectide reads {FORMATS}.")
    try:
        with np.errstate(all="ignore"):
            spectra: Spectra = import_module(f".formats.{name}", __package__).read(path, given)
    except DAMAGE as error:
        raise SpectideError(
            f"It is damaged, or a variant of its format that is not known ({name}: {error!r}). "
            "Copy it again, or export it as CSV."
        ) from error
    return spectra
