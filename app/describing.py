"""Spectra, models and runs in a few lines of text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..spectra.axes import describe_axis

if TYPE_CHECKING:
    from ..models.card import Validation
    from ..models.model import Model
    from ..spectra.spectra import Spectra
    from ..stream.run import Run

Line = tuple[str, str]
MOST_LISTED = 8


def show(lines: Iterable[Line]) -> None:
    for heading, text in lines:
        # Names come from files, and must not reach the terminal as control codes.
        print(f"{heading:<11} {''.join(c if c.isprintable() else ' ' for c in text)}")


def describe_spectra(spectra: Spectra) -> Iterator[Line]:
    yield "Spectra", f"{len(spectra):,}"
    yield "Axis", describe_axis(spectra.axis, spectra.unit)
    yield "Kind", spectra.kind + (", in percent" if spectra.percent else "")
    if spectra.grid:
        yield "Grid", _extent(*spectra.grid, spectra.pixel_um)
    if spectra.grid is None or spectra.has_meta:
        for name, column in spectra.meta.items():
            counts = column.value_counts(sort=False)
            if len(spectra) == 1:
                text = str(column.iloc[0])
            elif len(counts) <= MOST_LISTED:
                text = _counted(counts.to_dict()) or "empty"
            else:
                text = f"{len(counts):,} different values"
            yield "Column", f"{name}: {text}"
    for note in spectra.notes:
        yield "Note", note


def describe_model(model: Model) -> Iterator[Line]:
    card, training = model.card, model.card.training
    yield "Classes", _counted(dict(zip(card.classes, training.spectra, strict=True)))
    yield "Needs", f"{card.kind}, {describe_axis(model.bands, card.axis.unit)}"
    unit = "spectrum"
    if stage := model.patients:
        unit, names = "patient", ", ".join(filter(None, stage.preparations)) or "one preparation"
        yield "Calls", f"patients, from at least {stage.fewest} good wells of each of: {names}"
    for step in card.recipe["steps"]:
        yield "Step", describe_part(step)
    yield "Classifier", describe_part(card.recipe["classifier"])
    for candidate in training.candidates:
        if candidate.chosen:
            yield "Chosen", candidate.name
    if card.validation is None:
        yield "Validation", "none"
    else:
        yield from _describe_validation("Validation", card.validation, unit, training.group)
    for test in card.tests:
        yield from _describe_validation("Test", test, unit, training.group)
    for warning in training.warnings:
        yield "Warning", warning
    yield "Digest", model.digest


def _describe_validation(
    heading: str, found: Validation, row: str, group: str | None
) -> Iterator[Line]:
    yield heading, found.method
    for unit, figures in (row, found.per_spectrum), (group, found.per_group):
        if figures is not None and (figures is found.per_spectrum or str(unit).lower() != row):
            share = figures.balanced_accuracy
            interval = f"95% interval {share.low:.2f} to {share.high:.2f}"
            yield "Accuracy", f"{share.value:.3f}, balanced, per {unit} ({interval})"
    if found.optimistic_accuracy is not None:
        yield "Optimistic", f"{found.optimistic_accuracy:.3f}, with features selected on all data"
    if (shuffled := found.permutation) is not None:
        yield "Shuffled", f"{shuffled.mean:.3f} over {shuffled.count}, p = {shuffled.p_value:.2g}"
    yield "Statuses", _counted(found.statuses)


def describe_part(part: Mapping[str, Any]) -> str:
    name, *settings = part.items()
    given = ", ".join(f"{key} = {value}" for key, value in settings if value != [])
    return f"{name[1]} ({given})" if given else str(name[1])


def describe_run(run: Run) -> Iterator[Line]:
    yield "Classes", ", ".join(run.classes) or "none, as it has no model yet"
    for picture in run.pictures:
        yield "Map", f"{picture.name}: {_extent(picture.rows, picture.cols, picture.pixel_um)}"
    sources = run.sources()
    yield "Sources", _counted(sources["outcome"].value_counts().to_dict()) or "none"
    yield "Statuses", _counted(run.counts()) or "none"
    plates = run.plates()
    if len(plates):
        yield "Plates", _counted(plates["state"].value_counts().to_dict())
        yield "Patients", _counted(run.patients()["status"].value_counts().to_dict()) or "none"
    for plate in plates[plates["withheld"] != ""].head(MOST_LISTED).itertuples():
        yield "Withheld", f"{plate.plate}: {plate.withheld}"
    for note in sources["notes"].unique()[:MOST_LISTED]:
        if note:
            yield "Note", note
    troubled = sources[sources["reason"].fillna("") != ""]
    for source in troubled.head(MOST_LISTED).itertuples():
        yield str(source.outcome).capitalize(), f"{source.source}: {source.reason}"
    if len(troubled) > MOST_LISTED:
        yield "", f"and {len(troubled) - MOST_LISTED:,} more"


def _extent(rows: int, cols: int, pixel_um: float | None) -> str:
    return f"{rows} rows × {cols} columns" + (f" of {pixel_um:g} µm" if pixel_um else "")


def _counted(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items() if count)
