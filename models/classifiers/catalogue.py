"""The classifiers that a recipe can name."""

from .base import Classifier
from .discriminant import LDA, QDA
from .forest import Forest
from .svm import SVM

CLASSIFIERS: dict[str, type[Classifier]] = {
    classifier.name: classifier for classifier in (LDA, QDA, SVM, Forest)
}
