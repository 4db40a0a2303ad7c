"""A model, prepared for data of one kind on one axis."""

from functools import partial

import numpy as np

from ..spectra.arrays import Array, Float32, Float64
from ..spectra.axes import describe_axis, resampling
from ..spectra.errors import SpectideError
from ..spectra.kinds import absorbance_from
from ..spectra.spectra import Kind
from .card import Card
from .prediction import Prediction
from .runtime.program import Program


class Binding:
    """`bands` is the part of the data's axis to pass; `notes` say what is done to the data."""

    def __init__(
        self,
        card: Card,
        program: Program,
        axis: Float64,
        kind: Kind,
        unit: str,
        percent: bool | None,
    ) -> None:
        converts = kind == "transmittance" and card.kind == "absorbance"
        if unit != card.axis.unit or (kind != card.kind and not converts):
            raise SpectideError(
                f"The model is for {_modality(card.kind, card.axis.unit)}, but the data are "
                f"{_modality(kind, unit)}. Use a model made for them, or, if a table's kind was "
                "taken wrongly, state it with --kind."
            )
        needed = np.array(card.axis.values)[program.points]
        try:
            onto_model = resampling(axis, needed, unit)
        except SpectideError as error:
            raise SpectideError(
                f"{error} Measure that range, or train a model on the range that the data have."
            ) from None

        self._card, self._program = card, program
        self._front = program.front(onto_model)
        self._convert = partial(absorbance_from, percent=percent) if converts else None
        self.bands = self._front.bands
        notes = ["converted from transmittance to absorbance"] if converts else []
        if onto_model.interpolates:
            given = describe_axis(axis[self.bands], unit)
            notes.append(f"resampled from {given} to the model's {len(needed)}")
        self.notes = tuple(notes)

    def run(self, values: Float32) -> dict[str, Array]:
        """`values` is (spectra, bands). Pass the `.T` of band-major data: it is never copied."""
        return self._program.run(self._front, values, self._convert)

    def predict(self, values: Float32) -> Prediction:
        answers = self.run(values)
        return Prediction(
            classes=tuple(self._card.classes),
            reasons=tuple(self._card.reasons),
            class_index=answers["label"],
            status_code=answers["status"],
            reason_code=answers["reason"],
            confidence=answers["confidence"],
            probability=answers["probability"],
            notes=self.notes,
        )


def _modality(kind: Kind, unit: str) -> str:
    return f"{kind} over {unit}" if unit else kind
