"""The fit on all of the data, which becomes the model however that is validated."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from warnings import catch_warnings, filterwarnings

from threadpoolctl import threadpool_limits

from ..recipe import Recipe
from .dataset import Dataset
from .fitting import Fitted, fit, rehearse

# scikit-learn repeats these for every fold. The card says once which classes are small.
SMALL_CLASS_WARNINGS = "Only one sample available|The number of unique classes is greater"


def ready_for(recipe: Recipe, data: Dataset) -> Recipe:
    recipe = replace(recipe.suited_to(data.examples, data.kind), classes=data.classes)
    rehearse(recipe, data.examples)
    return recipe


@contextmanager
def reproducibly() -> Iterator[None]:
    """Sums come out the same on any number of cores only if each is made by one thread."""
    with threadpool_limits(1), catch_warnings():
        filterwarnings("ignore", SMALL_CLASS_WARNINGS)
        yield


def final_fit(recipe: Recipe, data: Dataset) -> tuple[Fitted, Dataset]:
    """The data come back without what was left out, and with the warnings of the fitted parts."""
    fitted = fit(recipe, data.examples)
    data, parts = data.leaving_out(fitted.left_out), (*fitted.steps, fitted.classifier)
    said = dict.fromkeys(text for part in parts for text in getattr(part, "warnings_", ()))
    return fitted, replace(data, warnings=(*data.warnings, *said))
