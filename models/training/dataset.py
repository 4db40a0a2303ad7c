"""From a user's `Spectra` and column names to examples that can be learnt from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import cast

import numpy as np
import pandas as pd

from ...spectra.arrays import Array, Indices
from ...spectra.errors import SpectideError
from ...spectra.kinds import absorbance_from
from ...spectra.spectra import Kind, Spectra
from ..checks import Presence
from ..examples import Examples
from ..folds import groups_per_class
from ..settings import one_of

MOST_CLASSES = 200


@dataclass(frozen=True)
class Dataset:
    examples: Examples
    classes: list[str]
    kind: Kind
    label: str
    group: str | None
    members: list[str]  # the groups' names, in lower case
    warnings: tuple[str, ...] = ()

    def leaving_out(self, reasons: Array) -> Dataset:
        """Without each spectrum that has a reason."""
        data = self
        for why in sorted(set(reasons) - {""}):
            data, reasons = (
                data.without(np.flatnonzero(reasons == why), why),
                reasons[reasons != why],
            )
        return data

    def without(self, rows: Array, why: str) -> Dataset:
        kept = np.delete(np.arange(len(self.examples)), rows)
        if len(kept) == len(self.examples):
            return self
        warning = _left_out(len(self.examples) - len(kept), why)
        smaller = replace(self, examples=self.examples[kept], warnings=(*self.warnings, warning))
        smaller.check()
        return smaller

    def check(self) -> None:
        """Every class must be there to learn from while some of it is held out."""
        labels, groups = self.examples.labels, self.examples.groups
        after = "".join(f" {warning}" for warning in self.warnings)
        for name, size in zip(
            self.classes, np.bincount(labels, minlength=len(self.classes)), strict=True
        ):
            if size < 2:
                raise SpectideError(
                    f"Class {name!r} has {size} usable spectra, and needs at least two. "
                    f"Add more, or empty its cells in column {self.label!r}.{after}"
                )
        if groups is not None and (counts := groups_per_class(labels, groups)).min() < 2:
            raise SpectideError(
                f"Class {self.classes[counts.argmin()]!r} comes from a single {self.group!r}, so "
                "nothing can show that it holds for another. Add a second, or leave the class out."
            )

    def digest(self) -> str:
        data = self.examples
        digest = sha256("\0".join(self.classes).encode())
        for array in (data.axis, data.values, data.labels, data.groups):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def dataset(spectra: Spectra, label: str, group: str | None, seed: int) -> Dataset:
    if not isinstance(spectra, Spectra):
        raise SpectideError("Training needs spectide.Spectra(values, axis, meta) with the labels.")
    label, names = text_column(spectra.meta, label, "label")
    rows = np.flatnonzero(names != "")
    classes, labels = _numbered(names[rows])
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise SpectideError(
            f"Column {label!r} has {len(classes)} different labels; a model needs 2 to "
            f"{MOST_CLASSES}. Name the column that holds the classes."
        )
    warnings = _lookalikes(classes, label)
    if len(rows) < len(spectra):
        warnings.append(_left_out(len(spectra) - len(rows), "they have no label"))

    members: list[str] = []
    groups = None
    if group is not None:
        group, members, groups = groups_of(spectra.meta.iloc[rows], group)

    values, kind = spectra.values[rows], spectra.kind
    if kind == "transmittance":
        values, kind = absorbance_from(values, spectra.percent), "absorbance"
        warnings.append("Converted from transmittance to absorbance.")
    positions = _positions(spectra.meta.iloc[rows])
    examples = Examples(lambda: values, spectra.axis, spectra.unit, labels, groups, seed, positions)
    data = Dataset(examples, classes, kind, label, group, members, tuple(warnings))
    data.check()
    return _without_blanks(data)


def groups_of(meta: pd.DataFrame, column: str) -> tuple[str, list[str], Indices]:
    """The column's own spelling, the groups' names, and each row's group."""
    column, cells = text_column(meta, column, "group")
    if blank := np.count_nonzero(cells == ""):
        raise SpectideError(
            f"Column {column!r} is empty for {blank} of {len(cells)} labelled spectra. Fill it "
            "in, or, if every spectrum is from a different sample, give the group as none."
        )
    # "p01" and "P01" on both sides of a split would be one patient testing themselves.
    return column, *_numbered(np.strings.lower(cells))


def _without_blanks(data: Dataset) -> Dataset:
    """Dead pixels and bare substrate, once normalised, are outliers that would bend every fit."""
    values = data.examples.values
    data = data.without(np.flatnonzero((values == values[:, :1]).all(axis=1)), "they are flat")
    finite = np.isfinite(data.examples.values)
    points = np.flatnonzero(finite.mean(axis=0) > 0.5)
    whole = finite[:, points].all(axis=1)
    if not len(points) or not whole.any():
        return data
    presence = Presence.learn(data.examples[np.flatnonzero(whole)], points)
    faint = presence.absent(data.examples.values) & whole
    return data.without(np.flatnonzero(faint), "they have almost no signal")


def _positions(meta: pd.DataFrame) -> Indices | None:
    if not {"row", "col"} <= set(meta.columns):
        return None
    places = meta[["row", "col"]].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    return places.astype(np.intp) if np.isfinite(places).all() else None


def text_column(meta: pd.DataFrame, name: str, role: str) -> tuple[str, Array]:
    """The column's own spelling, and its cells as text, "" where they are empty."""
    columns = [str(column) for column in meta.columns]
    found = name if name in columns else one_of(name, columns, f"{role} column")
    cells = cast("pd.Series[str]", meta.iloc[:, columns.index(found)]).convert_dtypes()
    return found, cells.astype("string").str.strip().fillna("").to_numpy(dtype=str)


def _numbered(names: Array) -> tuple[list[str], Indices]:
    distinct, numbers = np.unique(names, return_inverse=True)
    return distinct.tolist(), numbers


def _left_out(count: int, why: str) -> str:
    return f"Spectra left out, as {why}: {count:,}."


def _lookalikes(classes: list[str], label: str) -> list[str]:
    first_spelling: dict[str, str] = {}
    return [
        f"Column {label!r} has both {other!r} and {name!r}. They are taken as two classes."
        for name in classes
        if (other := first_spelling.setdefault(name.casefold(), name)) != name
    ]
