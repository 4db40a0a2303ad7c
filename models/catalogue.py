"""Every step and classifier that a recipe can name."""

from .classifiers.base import Classifier
from .classifiers.discriminant import LDA, QDA
from .classifiers.forest import Forest
from .classifiers.svm import SVM
from .steps.base import Step
from .steps.cut import Cut
from .steps.emsc import EMSC
from .steps.normalise import Normalise
from .steps.pca import PCA
from .steps.savgol import SavitzkyGolay

STEPS: dict[str, type[Step]] = {
    step.name: step
    for step in (
        Cut,
        EMSC,
        SavitzkyGolay,
        Normalise,
        PCA,
    )
}
CLASSIFIERS: dict[str, type[Classifier]] = {
    classifier.name: classifier
    for classifier in (
        LDA,
        QDA,
        SVM,
        Forest,
    )
}
