"""The part of a model file that takes over where the wells end."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from google.protobuf.message import DecodeError

from ...spectra.arrays import Float32
from ...spectra.errors import SpectideError
from ...spectra.spectra import Spectra
from ..probes import TOLERANCE
from ..runtime.onnx_messages import ModelProto
from .replicates import Joining

if TYPE_CHECKING:
    from ..model import Model

STAGE_KEY = "spectide.patients"


class StoredStage(msgspec.Struct):
    """Kept as JSON in the ONNX metadata."""

    joining: Joining
    model: bytes  # a model file of its own
    probed_wells: bytes  # float32, little-endian: the well model's probes after its steps


@dataclass(frozen=True)
class PatientStage:
    """`model` classifies the preparations' mean spectra, laid end to end."""

    joining: Joining
    model: Model

    @property
    def preparations(self) -> list[str]:
        return self.joining.preparations

    @property
    def fewest(self) -> int:
        """Good replicates that each preparation needs."""
        return self.joining.fewest


def on_own_axis(model: Model, values: Float32) -> Spectra:
    return Spectra(values, model.axis, kind=model.card.kind, unit=model.card.axis.unit)


def probed_wells(model: Model) -> Float32:
    """Without the last two probes, which are the blank and the broken one."""
    probes = np.frombuffer(model.card.probes.spectra, "<f4").reshape(-1, len(model.axis))
    return model.transform(on_own_axis(model, probes[:-2][:3])).values.astype("<f4")


def patient_stage(model: Model) -> PatientStage | None:
    """Reads `model.patients` from the file, and replays the stage's probes."""
    if (text := _stage_text(model.content)) is None:
        return None
    try:
        stored = msgspec.json.decode(text, type=StoredStage)
        if _stage_text(stored.model) is not None:
            raise ValueError("it has a patient stage of its own.")
        found = probed_wells(model)
        expected = np.frombuffer(stored.probed_wells, "<f4").reshape(found.shape)
        stage = PatientStage(stored.joining, type(model)(stored.model, 1))
        _check_fit(stage, model)
    except (msgspec.DecodeError, DecodeError, ValueError, SpectideError) as error:
        raise SpectideError(f"its patient stage cannot be used: {error}") from None
    # The median, as rounding may end one probe's baseline an iteration sooner.
    if not np.median(np.abs(found - expected).max(axis=1)) <= TOLERANCE * np.abs(expected).max():
        raise SpectideError(
            "it does not preprocess wells as it did when it was saved. Restore the file, or train "
            "it again."
        )
    return stage


def _stage_text(content: bytes) -> str | None:
    entries = ModelProto.FromString(content).metadata_props
    return next((entry.value for entry in entries if entry.key == STAGE_KEY), None)


def _check_fit(stage: PatientStage, wells: Model) -> None:
    count = len(stage.preparations)
    if not (
        stage.model.classes == wells.classes
        and len(stage.model.axis) == count * len(wells.card.feature_axis.values)
        and len(stage.joining.limits) == count
        and all(limit is None or limit > 0 for limit in stage.joining.limits)
        and stage.fewest >= 1
    ):
        raise ValueError("it does not fit the wells' model.")
