"""The selectors that a recipe can name."""

from ..steps.base import Step

SELECTORS: tuple[type[Step], ...] = ()
