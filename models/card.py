"""What a model file says about itself, kept as JSON in the ONNX metadata."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from ..spectra.spectra import Kind

KEY = "spectide"
FORMAT = 1
Colour = Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")]


class Versioned(Struct):
    format: int


class Axis(Struct):
    values: list[float]
    unit: str


class Probes(Struct):
    """Synthetic spectra and their answers, little-endian."""

    spectra: bytes  # float32, (count, points)
    probability: bytes  # float32, (count, classes)
    status: bytes  # uint8


class Validation(Struct):
    """Figures over held-out spectra. Accuracy counts every spectrum, whatever its status."""

    method: str
    folds: int
    balanced_accuracy: float
    accuracy: float
    confusion: list[list[int]]  # a row per true class, a column per predicted class
    statuses: dict[str, int]
    accuracy_when_ok: float | None


class Training(Struct):
    digest: str  # SHA-256 of the axis, values, labels and groups
    label: str
    group: str | None
    spectra: list[int]  # per class
    groups: list[int] | None  # per class
    raw_means: list[list[float | None]]  # per class; None where some spectrum is not finite
    preprocessed_means: list[list[float]]
    warnings: list[str]


class Card(Versioned):
    classes: list[str]
    colours: list[Colour]
    reasons: list[str]
    kind: Kind
    axis: Axis
    preprocessed_axis: Axis
    feature_axis: Axis
    recipe: dict[str, Any]
    versions: dict[str, str]
    training: Training
    validation: Validation | None
    probes: Probes
