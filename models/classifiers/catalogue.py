"""The classifiers that a recipe can name."""

from .base import Classifier
from .bayes import Bayes
from .discriminant import LDA, QDA
from .foreign import ONNX
from .forest import Forest, Forests
from .fusion import Fusion
from .logistic import Logistic
from .mlp import MLP
from .pls import OPLSDA, PLSDA
from .svm import SVM

CLASSIFIERS: dict[str, type[Classifier]] = {
    classifier.name: classifier
    for classifier in (
        LDA,
        QDA,
        SVM,
        Forest,
        Forests,
        PLSDA,
        OPLSDA,
        MLP,
        Logistic,
        Bayes,
        Fusion,
        ONNX,
    )
}
