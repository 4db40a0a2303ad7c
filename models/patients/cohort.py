"""From labelled wells to labelled patients."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...spectra.arrays import Array, Indices
from ...spectra.errors import SpectideError
from ...spectra.kinds import absorbance_from
from ...spectra.sheets import column_key, find_column
from ...spectra.spectra import Spectra
from ..training.dataset import text_column
from .replicates import preparation_numbers


@dataclass(frozen=True)
class Cohort:
    """The wells of the patients who have a label. `patients` has a row for each of those."""

    wells: Spectra
    patient: Indices
    preparation: Indices
    preparations: list[str]
    patients: pd.DataFrame
    names: list[str]
    label: str
    group: str
    warnings: list[str]

    def of(self, patients: Indices) -> Spectra:
        return self.wells[np.isin(self.patient, patients)]


def cohort(
    spectra: Spectra, label: str, group: str | None, preparations: tuple[str, ...] | None
) -> Cohort:
    if not isinstance(spectra, Spectra):
        raise SpectideError("Training needs spectide.Spectra(values, axis, meta) with the labels.")
    meta = spectra.meta
    naming = find_column(map(str, meta.columns), "patient") or group
    if naming is None:
        raise SpectideError(
            "This recipe calls patients, but the spectra have no column `patient`. Give a plate "
            "map, or name the column as the group."
        )
    naming, names = text_column(meta, naming, "group")
    label, labels = text_column(meta, label, "label")
    group, groups = text_column(meta, group or naming, "group")
    if (nameless := (names == "") & (labels != "")).any():
        raise SpectideError(f"{nameless.sum()} labelled wells have no {naming!r}. Fill it in.")
    keys = np.strings.lower(names)
    labelled = np.isin(keys, keys[labels != ""])
    if not labelled.any():
        raise SpectideError(f"Column {label!r} is empty. Fill in the patients' classes.")

    column = find_column(map(str, meta.columns), "preparation")
    given = np.full(len(meta), "") if column is None else text_column(meta, column, "")[1]
    known = _preparations(given[labelled], preparations)
    numbers = np.full(len(meta), -1)
    numbers[labelled] = preparation_numbers(given[labelled].tolist(), known)
    for number, name in enumerate(known):
        if number not in numbers:
            raise SpectideError(
                f"The recipe joins {name!r}, but the wells' preparations are "
                f"{sorted(set(given.tolist()))}. Correct the step join, or the plate map."
            )
    used = numbers >= 0
    unused = {"they have no label": ~labelled, "their preparation is not joined": labelled & ~used}
    warnings = [f"Left out {n.sum()} wells: {why}." for why, n in unused.items() if n.any()]

    _, first, patient = np.unique(keys[used], return_index=True, return_inverse=True)
    columns = {group: np.strings.lower(groups[used]), label: labels[used]}
    table = pd.DataFrame(
        {name: _one_each(cells, patient, names[used], name) for name, cells in columns.items()}
        | {naming: names[used][first]}
    )
    wells = spectra[used]
    if wells.kind == "transmittance":
        wells = Spectra(absorbance_from(wells.values, wells.percent), wells.axis, wells.meta)
        warnings.append("Converted from transmittance to absorbance.")
    for name in map(str, table.columns):
        wells.meta[name] = table[name].to_numpy()[patient]
    listed = table[naming].tolist()
    return Cohort(wells, patient, numbers[used], known, table, listed, label, group, warnings)


def _preparations(given: Array, asked: tuple[str, ...] | None) -> list[str]:
    found = sorted({column_key(name): name for name in given[::-1].tolist()}.items())
    if len(found) > 1 and not found[0][0]:
        raise SpectideError(f"{(given == '').sum()} wells have no preparation. Fill it in.")
    return list(asked) if asked else [name for _, name in found]


def _one_each(cells: Array, patient: Indices, names: Array, column: str) -> list[str]:
    """It is enough that one of a patient's wells says it."""
    found = [""] * (patient.max() + 1)
    for cell, number, name in zip(cells.tolist(), patient.tolist(), names.tolist(), strict=True):
        if cell and found[number] not in ("", cell):
            raise SpectideError(
                f"Patient {name!r} has both {found[number]!r} and {cell!r} in column {column!r}. "
                "A model for patients needs one for each."
            )
        found[number] = found[number] or cell
    return found
