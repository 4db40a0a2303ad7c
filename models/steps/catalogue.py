"""The steps that a recipe can name."""

from ..selectors.catalogue import SELECTORS
from .base import Step
from .baselines import AirPLS, RubberBand
from .cut import Cut
from .emsc import EMSC
from .normalise import Normalise
from .pca import PCA
from .savgol import SavitzkyGolay

STEPS: dict[str, type[Step]] = {
    step.name: step
    for step in (Cut, EMSC, SavitzkyGolay, AirPLS, RubberBand, Normalise, PCA, *SELECTORS)
}
