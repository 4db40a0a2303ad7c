"""`spectide.train`."""

from ..spectra.errors import SpectideError
from ..spectra.spectra import Spectra
from .card import Validation
from .dataset import Dataset, dataset
from .fitting import Fitted, UnusableSpectraError, fit
from .freezing import freeze
from .model import Model
from .recipe import Recipe, RecipeSource, load_recipe
from .validation import Progress, cross_validate


def train(
    spectra: Spectra,
    recipe: RecipeSource,
    *,
    label: str = "label",
    group: str | None,
    validate: bool = True,
    progress: Progress = lambda done, total: None,
) -> Model:
    """Fits a recipe to the spectra that have a `label`, cross-validates it and freezes it.

    `group` names the column of patients, whose spectra are never on both sides of a split.
    `group=None` says that the rows are independent.
    """
    recipe = load_recipe(recipe)
    data = dataset(spectra, label, group, recipe.seed)
    if strangers := sorted(set(recipe.colours) - set(data.classes)):
        raise SpectideError(
            f"The recipe has a colour for {strangers[0]!r}, but the classes are "
            f"{', '.join(data.classes)}."
        )
    data, fitted = _fit_what_is_usable(recipe, data)
    validation = cross_validate(recipe, data, progress) if validate else None
    return freeze(recipe, data, fitted, validation, [*data.warnings, *_cautions(validation)])


def _fit_what_is_usable(recipe: Recipe, data: Dataset) -> tuple[Dataset, Fitted]:
    """Only the steps can tell which values matter: a NaN outside the cut does no harm."""
    while True:
        try:
            return data, fit(recipe, data.examples)
        except UnusableSpectraError as error:
            data = data.without(error.rows, "they are not finite before or after preprocessing")


def _cautions(validation: Validation | None) -> list[str]:
    if validation is None:
        return []
    cautions = []
    chance = 1 / len(validation.confusion)
    if validation.balanced_accuracy < chance + 0.1:
        cautions.append(f"The model does little or no better than guessing ({chance:.0%}).")
    if validation.accuracy_when_ok is not None and validation.accuracy_when_ok < 0.9:
        cautions.append(
            f"{1 - validation.accuracy_when_ok:.0%} of the held-out spectra with status ok had the "
            "wrong label."
        )
    return cautions
