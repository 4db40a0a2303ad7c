"""A patient's call from their wells, or the reason why there is none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import nan
from typing import TYPE_CHECKING

import numpy as np

from ...spectra.arrays import Array, Indices
from ...spectra.errors import SpectideError
from ...spectra.plate_maps.plate_map import Entry, PlateMap
from ...spectra.sheets import find_column
from ...spectra.spectra import Spectra
from ...spectra.status import Status
from .replicates import DISAGREE, TOO_FEW, Joined, preparation_numbers
from .stage import PatientStage, on_own_axis

if TYPE_CHECKING:
    from ..model import Model

LOW_CONFIDENCE, NOVEL, FAILED = "low confidence", "novel", "failed"
FEWEST_VOTES = 2
Wells = Spectra | Sequence[Spectra | None]


@dataclass(frozen=True)
class Call:
    """`label` is "" for no call, and then `cause` and `reason` say why, in brief and in full.

    `used` and `outliers` are positions among the wells that were given.
    """

    label: str = ""
    confidence: float = nan
    probability: dict[str, float] = field(default_factory=dict)
    cause: str = ""
    reason: str = ""
    used: tuple[int, ...] = ()
    outliers: tuple[int, ...] = ()


def call_patient(model: Model, wells: Wells, preparations: Sequence[str] | None = None) -> Call:
    """`wells` are all of one patient's raw spectra, with None for one that is missing.

    Without `preparations`, they are taken from the column `preparation` of the spectra.
    """
    stage = model.patients
    if stage is None:
        answers: list[tuple[str, str, float]] = []
        for part in _parts(wells):
            if part is None:
                answers.append(("", Status.MISSING.text, nan))
            else:
                found = model.predict(part)
                answers += zip(
                    found.label.tolist(), found.status.tolist(), found.confidence, strict=True
                )
        return _vote(answers)

    joined = join_wells(model, stage, wells, preparations)
    if joined.values is None:
        return Call(cause=joined.cause, reason=joined.reason, outliers=joined.outliers)
    answer = stage.model.predict(on_own_axis(stage.model, joined.values))
    status, used, outliers = answer.status_code[0], joined.used, joined.outliers
    if status > Status.UNCERTAIN:
        cause = NOVEL if status == Status.NOVEL else FAILED
        reason = f"the joined spectrum is {answer.status[0]}: {answer.reason[0]}"
        return Call(cause=cause, reason=reason, used=used, outliers=outliers)
    probability = dict(zip(model.classes, answer.probability[0].tolist(), strict=True))
    if status == Status.UNCERTAIN:
        return Call("", nan, probability, LOW_CONFIDENCE, answer.reason[0], used, outliers)
    label = str(answer.label[0])
    return Call(label, probability[label], probability, used=used, outliers=outliers)


def join_wells(
    model: Model, stage: PatientStage, wells: Wells, preparations: Sequence[str] | None = None
) -> Joined:
    """The input of the patient stage."""
    width = len(model.card.feature_axis.values)
    values: list[Array] = [np.empty((0, width), np.float32)]
    sound, named = list[bool](), list[str]()
    for part in _parts(wells):
        if part is None:
            values.append(np.zeros((1, width), np.float32))
            sound.append(False)
            named.append("")
            continue
        values.append(model.transform(part).values)
        sound += (model.predict(part).status_code == Status.OK).tolist()
        column = find_column(map(str, part.meta.columns), "preparation")
        named += [""] * len(part) if column is None else part.meta[column].fillna("").tolist()
    given = [str(name) for name in (named if preparations is None else preparations)]
    if len(given) != len(sound):
        raise SpectideError(f"There are {len(given)} preparations for {len(sound)} wells.")
    numbers = preparation_numbers(given, stage.preparations)
    return stage.joining(np.vstack(values), np.array(sound, bool), numbers)


def call_from_wells(
    labels: Sequence[str], statuses: Sequence[str], confidences: Sequence[float]
) -> Call:
    """For a model that labels each well. A call takes `ok` wells of one class: two, unless there
    is a single well, and more than half of those that have a label.
    """
    return _vote(list(zip(labels, statuses, confidences, strict=True)))


def _vote(wells: list[tuple[str, str, float]]) -> Call:
    sure = [at for at, (_, status, _) in enumerate(wells) if status == Status.OK.text]
    counts = Counter(status for _, status, _ in wells)
    labelled = len(sure) + counts[Status.UNCERTAIN.text]
    needed = 1 if len(wells) == 1 else FEWEST_VOTES
    if labelled < needed:
        if 2 * counts[Status.NOVEL.text] > len(wells):
            return Call(cause=NOVEL, reason="most wells are unlike the training data")
        reason = f"{labelled} of {len(wells)} wells are good, and it takes {needed}"
        return Call(cause=TOO_FEW, reason=reason)
    votes = Counter(wells[at][0] for at in sure)
    label, count = votes.most_common(1)[0] if votes else ("", 0)
    if count >= needed and 2 * count > labelled:
        used = tuple(at for at in sure if wells[at][0] == label)
        confidence = float(np.mean([wells[at][2] for at in used]))
        return Call(label, confidence, used=used, outliers=tuple(sorted({*sure} - {*used})))
    if len(votes) > 1:
        tally = ", ".join(f"{number} {name}" for name, number in votes.most_common())
        return Call(cause=DISAGREE, reason=f"the wells have different labels: {tally}")
    return Call(cause=LOW_CONFIDENCE, reason=f"{count} of {labelled} good wells have a sure label")


def check_plate_map(model: Model, plate_map: PlateMap) -> list[str]:
    """Refuses a map that the model cannot serve. Returns a warning for each patient it cannot."""
    for entry in plate_map.entries:
        if entry.expected and entry.expected not in model.classes:
            raise SpectideError(
                f"Control {entry.patient!r} in {_place(entry)} is expected to be "
                f"{entry.expected!r}, but the model's classes are {', '.join(model.classes)}. "
                "Correct the plate map."
            )
    stage = model.patients
    if stage is None:
        return []
    for plate in plate_map.plates:
        for name, entries in plate_map.controls(plate).items():
            if entries[0].expected and (lack := _lack(stage, entries)):
                raise SpectideError(
                    f"Control {name!r} in {_place(entries[0])} could never pass: {lack}. "
                    "Correct the plate map."
                )
    patients = plate_map.patients()
    warnings = [
        f"Patient {name!r} can get no call: {lack}."
        for name, entries in patients.items()
        if (lack := _lack(stage, entries))
    ]
    if warnings and len(warnings) == len(patients):
        raise SpectideError(f"{warnings[0]} Nor can any other. Check the map's preparations.")
    return [*warnings, *_unused(stage, [*patients.values()])]


def _unused(stage: PatientStage, patients: list[list[Entry]]) -> list[str]:
    unused = [
        entry
        for entries in patients
        for entry, number in zip(entries, _numbers(stage, entries), strict=True)
        if number < 0
    ]
    if not unused:
        return []
    names = ", ".join(map(repr, dict.fromkeys(entry.preparation for entry in unused)))
    return [
        f"Wells of a preparation that the model does not use ({names}): {len(unused)}, such as "
        f"{_place(unused[0])}. It uses {', '.join(stage.preparations) or 'a single one'}."
    ]


def _numbers(stage: PatientStage, entries: list[Entry]) -> Indices:
    return preparation_numbers([entry.preparation for entry in entries], stage.preparations)


def _lack(stage: PatientStage, entries: list[Entry]) -> str:
    numbers = _numbers(stage, entries)
    for number, name in enumerate(stage.preparations):
        if (count := int((numbers == number).sum())) < stage.fewest:
            what = name or "a single preparation"
            return f"the model needs {stage.fewest} wells of {what}, and the map has {count}"
    return ""


def _place(entry: Entry) -> str:
    return f"{entry.plate} {entry.well}".strip()


def _parts(wells: Wells) -> Sequence[Spectra | None]:
    return [wells] if isinstance(wells, Spectra) else wells
