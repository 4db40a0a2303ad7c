"""That a model file's graph, description and answers agree with each other."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from ..spectra.arrays import Array
from ..spectra.errors import SpectideError
from ..spectra.status import Status
from .card import Card
from .probes import TOLERANCE
from .runtime.onnx_messages import GraphProto, dtype_of

MOST_PROBES = 64


@contextmanager
def refusing_damage(subject: str) -> Iterator[None]:
    try:
        yield
    except SpectideError:
        raise
    except MemoryError as error:
        raise SpectideError(f"{subject} needs more memory than there is ({error}).") from error
    except Exception as error:  # onnxruntime's errors share no other base
        raise SpectideError(f"{subject} is damaged and cannot be run ({error}).") from error


def check_card(card: Card) -> None:
    axis, classes = np.array(card.axis.values), len(card.classes)
    parts = [card.recipe["classifier"], *card.recipe["steps"]]
    if not (
        (np.diff(axis) > 0).all()
        and len(set(card.classes)) == classes == len(card.colours) == len(card.training.spectra)
        and 0 < len(card.probes.status) <= MOST_PROBES
        and len(card.probes.spectra) == 4 * len(card.probes.status) * len(axis)
        and len(card.probes.probability) == 4 * len(card.probes.status) * classes
        and all(isinstance(part, dict) and part for part in parts)
    ):
        raise ValueError("its description contradicts itself")


def check_declared(graph: GraphProto, card: Card) -> None:
    """Room for the results is made by what the graph declares."""
    wanted = {
        "probability": ("float32", [len(card.classes)]),
        "label": ("int16", []),
        "confidence": ("float32", []),
        "status": ("uint8", []),
        "reason": ("uint8", []),
        "preprocessed": ("float32", [len(card.preprocessed_axis.values)]),
        "features": ("float32", [len(card.feature_axis.values)]),
    }
    types = {output.name: output.type.tensor_type for output in graph.output}
    declared = {
        name: (dtype_of(given.elem_type).name, [size.dim_value for size in given.shape.dim[1:]])
        for name, given in types.items()
    }
    points = graph.input[0].type.tensor_type.shape.dim[1].dim_value
    if declared != wanted or points != len(card.axis.values):
        raise ValueError("its input and outputs are not those that it describes")


def check_codes(label: Array, status: Array, reason: Array, card: Card) -> None:
    if len(label) and not (
        -1 <= label.min() <= label.max() < len(card.classes)
        and status.max() < Status.MISSING
        and reason.max() < len(card.reasons)
    ):
        raise ValueError("it gives a class, status or reason that it does not name")


def check_answers(answers: Mapping[str, Array], card: Card) -> None:
    """The probes record probabilities and statuses. The other answers must follow from those."""
    label, probability = answers["label"], answers["probability"]
    check_codes(label, answers["status"], answers["reason"], card)
    labelled = (answers["status"] <= Status.UNCERTAIN) & np.isfinite(probability).all(axis=1)
    best = probability[labelled].max(axis=1)
    if not (
        ((label >= 0) == labelled).all()
        and (probability[labelled, label[labelled]] == best).all()
        and np.allclose(answers["confidence"][labelled], best, 0, TOLERANCE)
    ):
        raise ValueError("its labels do not follow from its probabilities")
