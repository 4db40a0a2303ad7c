"""Making one data set of several."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Float32, Float64
from .axes import Resampling, describe_axis, local_spacing, resampling
from .errors import SpectideError
from .kinds import absorbance_from
from .sheets import column_key
from .spectra import Kind, Spectra

if TYPE_CHECKING:
    import pandas as pd


def join(
    parts: Sequence[Spectra], names: Sequence[str] | None = None, column: str | None = "file"
) -> Spectra:
    """All the spectra, on the commonest axis, cut to the range that every part covers.

    `names` tell the parts apart in messages, and in `meta[column]` where a part has none.
    Transmittance is converted if it meets absorbance; other mixtures are refused.
    """
    if not parts:
        raise SpectideError("There are no spectra to join. Give at least one file.")
    if len(parts) == 1:
        return parts[0]
    labels = names or [f"part {n}" for n in range(1, len(parts) + 1)]
    kind = _common_kind(parts, labels)
    axis, notes = _common_axis(parts, labels)
    unit, percent = parts[0].unit, parts[0].percent
    rescale = kind == "reflectance" and len({part.percent for part in parts}) > 1
    carriers: dict[bytes, Resampling] = {}
    told: dict[str, list[str]] = defaultdict(list)
    rows: list[Float32] = []
    for part, label in zip(parts, labels, strict=True):
        values, said = part.values, list(part.notes)
        if part.kind != kind:
            values = absorbance_from(values, part.percent)
            said.append("Transmittance was converted to absorbance.")
        elif rescale and part.percent:
            values = values / np.float32(100)
        if not np.array_equal(part.axis, axis):
            carrier = _carrier(carriers, part, axis, label)
            values = carrier(values)
            said += [f"Resampled to {describe_axis(axis, unit)}."] * carrier.interpolates
        rows.append(values)
        for note in said:
            told[note].append(label)
    notes += [_attributed(note, sources, len(parts)) for note, sources in told.items()]
    meta = _joined_meta(parts, labels, column if names else None)
    percent = percent if all(p.percent == percent and p.kind == kind for p in parts) else None
    return Spectra(np.concatenate(rows), axis, meta, kind, unit=unit, percent=percent, notes=notes)


def _common_kind(parts: Sequence[Spectra], labels: Sequence[str]) -> Kind:
    kinds = {part.kind for part in parts}
    convertible = kinds == {"absorbance", "transmittance"}
    first = parts[0]
    for part, label in zip(parts, labels, strict=True):
        if part.unit != first.unit or (part.kind != first.kind and not convertible):
            raise SpectideError(
                f"{labels[0]} holds {first.kind} by {first.unit or 'an unknown unit'}, but {label} "
                f"holds {part.kind} by {part.unit or 'an unknown unit'}. Use them apart, or set "
                "--kind if a table was taken for the wrong kind."
            )
    return "absorbance" if convertible else first.kind


def _common_axis(parts: Sequence[Spectra], labels: Sequence[str]) -> tuple[Float64, list[str]]:
    counts: Counter[bytes] = Counter()
    for part in parts:
        counts[part.axis.tobytes()] += len(part)
    axis = np.frombuffer(counts.most_common(1)[0][0])
    starts = [part.axis[0] for part in parts]
    ends = [part.axis[-1] for part in parts]
    late, early = int(np.argmax(starts)), int(np.argmin(ends))
    slack = 0.5 * min(local_spacing(parts[at].axis).min() for at in (late, early))
    kept = axis[(axis >= starts[late] - slack) & (axis <= ends[early] + slack)]
    if len(kept) < 2 or np.ptp(kept) < min(np.subtract(ends, starts)) / 2:
        raise SpectideError(
            f"{labels[late]} starts at {starts[late]:g} and {labels[early]} ends at "
            f"{ends[early]:g} {parts[0].unit}, so they have little in common. Leave one out."
        )
    widest = max(ends) - min(starts)
    note = (
        f"Cut to {kept[0]:g} to {kept[-1]:g} {parts[0].unit}, the range that all cover "
        f"(set by {' and '.join(dict.fromkeys([labels[late], labels[early]]))})."
    )
    return kept, [note] if len(kept) < len(axis) or np.ptp(kept) < 0.99 * widest else []


def _carrier(
    known: dict[bytes, Resampling], part: Spectra, axis: Float64, label: str
) -> Resampling:
    key = part.axis.tobytes()
    if key not in known:
        try:
            known[key] = resampling(part.axis, axis, part.unit)
        except SpectideError as error:
            raise SpectideError(f"{label} does not fit the others. {error}") from error
    return known[key]


def _attributed(note: str, sources: list[str], total: int) -> str:
    if len(sources) == total:
        return note
    more = f" and {len(sources) - 1} more" if len(sources) > 1 else ""
    return f"{sources[0]}{more}: {note}"


def _joined_meta(
    parts: Sequence[Spectra], labels: Sequence[str], column: str | None
) -> pd.DataFrame:
    """Columns that differ only in letter case or spacing are one, spelt as they first were."""
    import pandas as pd

    spellings: dict[str, str] = {}
    frames = []
    for part in parts:
        own = list(part.meta.columns)
        common = [spellings.setdefault(column_key(str(name)), name) for name in own]
        respelt = common != own and len(set(common)) == len(own)
        frames.append(part.meta.set_axis(common, axis=1) if respelt else part.meta)
    meta = pd.concat(frames, ignore_index=True)
    if column is not None:
        sources = pd.Series(np.repeat(labels, [len(part) for part in parts]), dtype="str")
        meta[column] = meta[column].fillna(sources) if column in meta else sources
    return meta
