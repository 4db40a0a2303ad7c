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


class Estimate(Struct):
    """A figure and its 95% confidence interval."""

    value: float
    low: float
    high: float


class ClassFigures(Struct):
    """One class against the rest. A figure is None where it is undefined or infinite."""

    count: int
    sensitivity: Estimate | None
    specificity: Estimate | None
    ppv: Estimate | None
    npv: Estimate | None
    youden: float | None
    lr_positive: float | None
    lr_negative: float | None
    auc: Estimate | None
    roc: list[tuple[float, float]]  # 1 - specificity, sensitivity


class Figures(Struct):
    count: int
    balanced_accuracy: Estimate
    accuracy: Estimate
    confusion: list[list[int]]
    classes: list[ClassFigures]


class Calibration(Struct):
    """The labels' probabilities in bins, against how often those labels were right."""

    error: float  # the expected calibration error
    brier: float
    counts: list[int]
    confidence: list[float]
    accuracy: list[float]


class Permutation(Struct):
    count: int
    mean: float  # balanced accuracy with shuffled labels
    p_value: float


class Validation(Struct):
    """Figures over held-out spectra. Accuracy counts every spectrum, whatever its status."""

    method: str
    folds: int
    balanced_accuracy: float
    accuracy: float
    confusion: list[list[int]]  # a row per true class, a column per predicted class
    statuses: dict[str, int]
    accuracy_when_ok: float | None
    crispness: float  # the share with status ok
    unlabelled: float  # the share that lost their label to the checks
    per_spectrum: Figures
    per_group: Figures | None
    calibration: Calibration | None
    optimistic_accuracy: float | None = None  # balanced, with features selected on all the data
    permutation: Permutation | None = None


class Selection(Struct):
    """What a selector chose, as ranges on the axis that it was given."""

    step: str
    unit: str
    ranges: list[tuple[float, float]]
    derivative: int = 0  # where the choice was among a spectrum's joined derivatives
    preparation: str = ""  # or among a patient's joined preparations


class Candidate(Struct):
    """One of the recipes that `auto` compared. Its score guided the choice, and so flatters."""

    name: str
    score: float
    chosen: bool


class Training(Struct):
    digest: str  # SHA-256 of the axis, values, labels and groups
    label: str
    group: str | None
    spectra: list[int]  # per class
    groups: list[int] | None  # per class
    raw_means: list[list[float | None]]  # per class; None where some spectrum is not finite
    preprocessed_means: list[list[float]]
    warnings: list[str]
    temperature: float  # 1 where the probabilities are the classifier's own
    selections: list[Selection]
    candidates: list[Candidate]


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
    tests: list[Validation]  # a designed split, an independent set
    probes: Probes
