"""The selectors that a recipe can name."""

from ..steps.base import Step
from .importance import Importance
from .metrics import Metrics
from .mrmr import MRMR
from .regions import Regions
from .risk import GA, SPA

SELECTORS: tuple[type[Step], ...] = (SPA, GA, MRMR, Importance, Regions, Metrics)
