"""A set of spectra on one axis."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Float32, Float64
from .errors import SpectideError

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["absorbance", "transmittance", "reflectance", "intensity"]
WAVENUMBER = "cm-1"


class Spectra:
    """Spectra in rows, on an ascending axis, each with a row of metadata.

    `values` keeps the memory layout it was given, so a band-major cube is not transposed.
    `grid` is (rows, cols) where the spectra form a picture; `meta` then has `row` and `col`, and
    row 0 is the top. `percent` says whether a transmittance or reflectance runs to 100, where the
    file states it. `notes` tell the user what the reader chose or assumed.
    """

    def __init__(
        self,
        values: ArrayLike,
        axis: ArrayLike,
        meta: pd.DataFrame | Mapping[str, Any] | None = None,
        kind: Kind = "absorbance",
        *,
        unit: str = WAVENUMBER,
        percent: bool | None = None,
        grid: tuple[int, int] | None = None,
        pixel_um: float | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        if kind not in get_args(Kind):
            raise SpectideError(f"kind is {kind!r}; choose from {', '.join(get_args(Kind))}.")
        given_axis = _numbers(axis, np.float64, "axis")
        self._order = _ascending_order(given_axis)
        self.axis: Float64 = given_axis if self._order is None else given_axis[self._order]
        self.kind = kind
        self.unit = unit
        self.percent = percent
        self.grid = grid
        self.pixel_um = pixel_um
        self.notes = tuple(notes)
        self._values = self._on_axis(values)
        self._load: Callable[[], ArrayLike] | None = None
        self._count = len(self._values)
        self._meta = meta
        if isinstance(meta, dict) and all(_is_column(cells, len(self)) for cells in meta.values()):
            # The table can wait: it takes longer to make than a small file takes to read.
            self._meta = {name: cells.copy() for name, cells in meta.items()}
        elif meta is not None:
            self._check_meta()

    @classmethod
    def lazy(
        cls,
        load: Callable[[], ArrayLike],
        count: int,
        axis: ArrayLike,
        meta: pd.DataFrame | Mapping[str, Any] | None = None,
        **details: Any,
    ) -> Spectra:
        """`count` spectra that `load` reads when `values` is first used.

        With a `grid` and no `meta`, they fill the picture row by row.
        """
        spectra = cls(np.empty((0, np.size(axis))), axis, **details)
        spectra._load, spectra._count, spectra._meta = load, count, meta
        return spectra

    @property
    def values(self) -> Float32:
        if self._load is not None:
            self._values, self._load = self._on_axis(self._load()), None
        return self._values

    @cached_property
    def meta(self) -> pd.DataFrame:
        import pandas as pd  # a worker that sees only tiles starts faster without it

        if self._meta is not None:
            return pd.DataFrame(self._meta).reset_index(drop=True)
        if self.grid is None:
            return pd.DataFrame(index=range(len(self)))
        row, col = np.divmod(np.arange(len(self), dtype=np.int32), self.grid[1])
        return pd.DataFrame({"row": row, "col": col})

    @property
    def has_meta(self) -> bool:
        """False where `meta` would only number the pixels, which for a mosaic takes gigabytes."""
        return self._meta is not None

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: slice | ArrayLike) -> Spectra:
        """The spectra picked by a slice, a mask or positions."""
        picked = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        return Spectra(
            self.values[picked],
            self.axis,
            self.meta.iloc[picked],
            self.kind,
            unit=self.unit,
            percent=self.percent,
            grid=self.grid,
            pixel_um=self.pixel_um,
            notes=self.notes,
        )

    def __repr__(self) -> str:
        return (
            f"<Spectra: {len(self)} × {len(self.axis)} points of {self.kind}, "
            f"{self.axis[0]:g} to {self.axis[-1]:g} {self.unit}>"
        )

    def _on_axis(self, values: ArrayLike) -> Float32:
        rows = np.atleast_2d(_numbers(values, np.float32, "values"))
        if rows.ndim != 2 or rows.shape[1] != len(self.axis):
            raise SpectideError(
                f"values has shape {rows.shape}, but the axis has {len(self.axis)} points. "
                "Give one row per spectrum and one column per point."
            )
        return rows if self._order is None else rows.take(self._order, axis=1)

    def _check_meta(self) -> None:
        if len(self.meta.columns) and len(self.meta) != len(self):
            raise SpectideError(
                f"meta has {len(self.meta)} rows for {len(self)} spectra. Give one row for each."
            )


def _is_column(cells: object, rows: int) -> bool:
    return len(cells) == rows if isinstance(cells, list) else getattr(cells, "shape", 0) == (rows,)


def _numbers(given: ArrayLike, dtype: type[np.floating], name: str) -> Any:
    try:
        with np.errstate(over="ignore"):
            return np.asarray(given, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise SpectideError(f"{name} must be an array of numbers: {error}") from error


def _ascending_order(axis: Float64) -> Any:
    """The order that sorts the axis, or None where it is sorted already."""
    if axis.ndim != 1 or not axis.size or not np.isfinite(axis).all():
        raise SpectideError("The axis must be a list of at least one finite number.")
    if (axis[1:] > axis[:-1]).all():
        return None
    order = np.argsort(axis, kind="stable")
    repeated = axis[order][1:][np.diff(axis[order]) == 0]
    if repeated.size:
        raise SpectideError(f"The axis has {repeated[0]:g} twice. Each point must be unique.")
    return order
