"""Turns a recipe for wells and patients into an ordinary training on the joined patients."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import msgspec
import numpy as np
from onnx import helper

from ...spectra.arrays import Array, Indices
from ...spectra.errors import SpectideError
from ...spectra.spectra import Spectra
from ...spectra.status import Status
from ..card import KEY, Axis, Selection, Validation
from ..examples import Examples
from ..folds import Fold
from ..model import Model
from ..probes import make_probes
from ..recipe import Recipe
from ..runtime.program import Program
from ..runtime.protos import ANSWERS, as_model
from ..settings import blamed
from ..training.dataset import Dataset, dataset
from ..training.fitting import Fitted, fit
from ..training.freezing import class_means, selections
from ..training.independent import independent_set
from ..training.schemes import training_part
from ..training.validation import HeldOut, Tick, held_out
from .calls import join_wells
from .cohort import Cohort, cohort
from .replicates import Joined, Joining
from .stage import STAGE_KEY, StoredStage, probed_wells
from .steps import EachPreparation, Stages
from .wells import FittedWells, Screened, fit_wells

MOST_NAMED = 3


@dataclass(frozen=True)
class _Learnt:
    """All that is learnt ahead of the join, from some of the patients."""

    data: Dataset
    wells: FittedWells
    screened: Screened
    joining: Joining


class PatientTraining:
    """`recipe` and `data` are for the patient stage: a row of `data` is a patient."""

    def __init__(
        self, whole: Recipe, stages: Stages, spectra: Spectra, label: str, group: str | None
    ) -> None:
        self._whole, self._stages = whole, stages
        self._cohort = found = cohort(spectra, label, group, stages.join.preparations)
        everyone = np.arange(len(found.patients))
        self._learnt = learnt = self._learn(everyone)
        joined = learnt.screened.joined(everyone, learnt.joining)
        self._patients, values = _complete(everyone, joined)

        well = learnt.wells.fitted.features
        names = tuple(found.preparations)
        each = EachPreparation(
            steps=stages.preparations,
            preparations=names,
            axis=tuple(well.axis.tolist()),
            unit=well.unit,
        )
        self.recipe = replace(whole, steps=(each, *stages.patients))
        warnings = [*found.warnings, *_losses(found, learnt.screened, joined)]
        with blamed(" ".join(["The joined patients", *(f"({text})" for text in warnings)])):
            data = dataset(
                self._spectra(values, found, self._patients), label, found.group, whole.seed
            )
        if len(data.examples) < len(self._patients) or data.classes != learnt.data.classes:
            raise SpectideError(f"Some class has no usable patient. {' '.join(warnings)}")
        self.data = replace(data, warnings=(*warnings, *data.warnings))

    def leave_out(self, reasons: Array) -> None:
        """Keeps up with `Dataset.leaving_out`."""
        self._patients = self._patients[reasons == ""]

    def hold_out(
        self, recipe: Recipe, data: Examples, folds: Sequence[Fold], tick: Tick
    ) -> HeldOut:
        """The wells' steps and limits too are learnt without the patients who are held out."""

        def answer(train: Indices, test: Indices) -> dict[str, Array]:
            learnt = self._learn(self._patients[train])

            def complete(rows: Indices) -> tuple[Indices, Array]:
                joined = learnt.screened.joined(self._patients[rows], learnt.joining)
                return _complete(rows, joined)

            rows, values = complete(train)
            if len(np.unique(data.labels[rows])) < data.classes:
                raise SpectideError("a class is left with no patient. Add patients to it.")
            fitted = fit(recipe, replace(training_part(data, rows), compute=lambda: values))
            probability = np.full((len(test), data.classes), np.nan)
            status = np.full(len(test), Status.FAILED, np.uint8)
            rows, unseen = complete(test)
            if len(rows):
                found = Program(fitted.frozen.graph, ("probability", "status"), threads=1)(unseen)
                called = np.isin(test, rows)
                probability[called], status[called] = found["probability"], found["status"]
            return {"probability": probability, "status": status}

        return held_out(answer, folds, tick)

    def selections(self, fitted: Fitted) -> list[Selection]:
        each = fitted.steps[0]
        assert isinstance(each, EachPreparation)
        return [traced for selection in selections(fitted) for traced in each.traced(selection)]

    def check_test_set(self, spectra: Spectra) -> None:
        """Refuses, ahead of the training, wells that are not independent of its own."""
        found = self._test_cohort(spectra)
        if shared := {*map(str.lower, found.names)} & {*map(str.lower, self._cohort.names)}:
            raise SpectideError(
                f"patient {min(shared)!r} is in the training data too ({len(shared)} are). Keep "
                "each on one side, or rename those that are not the same."
            )
        independent_set(found.wells, self._learnt.data)

    def judge(self, model: Model, spectra: Spectra) -> Validation:
        """A patient whose wells cannot be joined is not a number, and so gets no answer."""
        found, stage = self._test_cohort(spectra), model.patients
        assert stage
        values = np.full((len(found.patients), len(stage.model.axis)), np.nan)
        for number, row in enumerate(values):
            joined = join_wells(model, stage, found.of(np.array([number])))
            row[:] = np.nan if joined.values is None else joined.values
        patients = self._spectra(values, found, np.arange(len(values)))
        return independent_set(patients, self.data).judge(stage.model)

    def around(self, patients: Model, fitted: Fitted) -> Model:
        """The model for wells, with `patients` inside it."""
        learnt, card = self._learnt, patients.card
        raw, well = learnt.wells.fitted.stages[0], learnt.wells.fitted.features
        means, well_axis = class_means(raw), Axis(well.axis.tolist(), well.unit)
        grouping = np.r_[self._cohort.patient, self._cohort.preparation].astype("<i8")
        training = msgspec.structs.replace(
            card.training,
            digest=sha256(learnt.data.digest().encode() + grouping.tobytes()).hexdigest(),
            raw_means=means.tolist(),
            preprocessed_means=class_means(well).tolist(),
            selections=self.selections(fitted),
        )
        card = msgspec.structs.replace(
            card,
            reasons=learnt.wells.frozen.reasons,
            axis=Axis(raw.axis.tolist(), raw.unit),
            preprocessed_axis=well_axis,
            feature_axis=well_axis,
            recipe=self._whole.as_dict(),
            training=training,
            probes=make_probes(Program(learnt.wells.frozen.graph, ANSWERS), means, raw.seed),
        )
        proto = as_model(learnt.wells.frozen.graph)
        proto.producer_name, proto.producer_version = "spectide", card.versions["spectide"]
        described = {KEY: msgspec.json.encode(card).decode()}
        helper.set_model_props(proto, described)
        probed = probed_wells(Model(proto.SerializeToString())).tobytes()
        stage = msgspec.json.encode(StoredStage(learnt.joining, patients.content, probed))
        helper.set_model_props(proto, described | {STAGE_KEY: stage.decode()})
        return Model(proto.SerializeToString())

    def _learn(self, patients: Indices) -> _Learnt:
        found, stages = self._cohort, self._stages
        data = dataset(found.of(patients), found.label, found.group, self._whole.seed)
        wells = fit_wells(replace(self._whole, steps=stages.wells), data.examples)
        screened = Screened(*wells.screen(found.wells.values), found.patient, found.preparation)
        joining = screened.joining(patients, found.preparations, stages.average)
        return _Learnt(data, wells, screened, joining)

    def _test_cohort(self, spectra: Spectra) -> Cohort:
        own = self._cohort
        return cohort(spectra, own.label, own.group, tuple(own.preparations))

    def _spectra(self, values: Array, found: Cohort, patients: Indices) -> Spectra:
        axis = np.arange(1.0, values.shape[1] + 1)
        return Spectra(values, axis, found.patients.iloc[patients], self._learnt.data.kind, unit="")


def _complete(rows: Indices, joined: list[Joined]) -> tuple[Indices, Array]:
    """The rows whose wells could be joined, and the result."""
    whole = np.array([one.values is not None for one in joined], bool)
    return rows[whole], np.array([one.values for one in joined if one.values is not None], ndmin=2)


def _losses(found: Cohort, screened: Screened, joined: list[Joined]) -> list[str]:
    unsound, outliers = (~screened.sound).sum(), sum(len(one.outliers) for one in joined)
    losses = []
    if unsound or outliers:
        losses.append(
            f"Of {len(screened.sound):,} wells, {unsound} were empty, failed or novel, and "
            f"{outliers} were outliers among their replicates."
        )
    lost = [
        f"{name} ({one.reason})" for name, one in zip(found.names, joined, strict=True) if one.cause
    ]
    if lost:
        losses.append(
            f"Left out {len(lost)} of {len(joined)} patients, who would get no call and are not in "
            f"the figures: {', '.join(lost[:MOST_NAMED])}{' and more' * (len(lost) > MOST_NAMED)}."
        )
    return losses
