"""Settings that name a spectrum file. It is read when the step learns, and frozen with it."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

import numpy as np
from msgspec import Meta

from ...spectra.arrays import Float64
from ...spectra.axes import resampling
from ...spectra.errors import SpectideError
from ...spectra.kinds import absorbance_from
from ...spectra.reading import read
from ..examples import Examples
from .bands import require_axis
from .base import Step

SpectrumFile = Annotated[str, Meta(min_length=1, description="the path of a spectrum file")]

AnyStep = TypeVar("AnyStep", bound=Step)


def read_reference(path: str, data: Examples) -> Float64:
    """The file's spectra on the examples' axis, with transmittance turned into absorbance."""
    require_axis(data.unit)
    spectra = read(path)
    if spectra.unit != data.unit:
        raise SpectideError(
            f"{path} has an axis in {spectra.unit or 'no unit'}, but the spectra at this step are "
            f"in {data.unit or 'no unit'}. Use a file of the same kind as the data."
        )
    values = spectra.values
    if spectra.kind == "transmittance":
        values = absorbance_from(values, spectra.percent)
    try:
        values = resampling(spectra.axis, data.axis, data.unit)(values)
    except SpectideError as error:
        raise SpectideError(f"{path}: {error} Cut to the file's range first.") from None
    if not len(values) or not np.isfinite(values).all():
        raise SpectideError(f"{path} lacks values in this range. Use a complete spectrum.")
    return values.astype(np.float64)


def with_files_in(step: AnyStep, folder: Path) -> AnyStep:
    """The step, with its relative `SpectrumFile` settings taken from `folder`."""

    def resolved(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(resolved, value))
        return str(folder / Path(value).expanduser()) if isinstance(value, str) else value

    hints = get_type_hints(type(step), include_extras=True)
    names = [field.name for field in fields(step) if _names_a_file(hints[field.name])]
    return replace(step, **{name: resolved(getattr(step, name)) for name in names})


def _names_a_file(hint: Any) -> bool:
    return hint == SpectrumFile or any(map(_names_a_file, get_args(hint)))
