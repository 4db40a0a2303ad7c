"""`spectide.train`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

from ...spectra.errors import SpectideError
from ...spectra.spectra import Spectra
from ..card import Validation
from ..model import Model
from ..patients.steps import stages_of
from ..patients.training import PatientTraining
from ..recipe import Recipe, RecipeSource, load_recipe
from ..settings import blamed
from .cautions import about_the_data, about_the_substrate, about_the_validation
from .dataset import Dataset, dataset
from .final_fit import final_fit, ready_for, reproducibly
from .fitting import Fitted
from .freezing import freeze, selections
from .independent import independent_set
from .schemes import DESIGNED
from .validation import HoldOut, Progress, Tick, hold_out, permutation_test, plain_accuracy, summary


def train(
    spectra: Spectra,
    recipe: RecipeSource,
    *,
    label: str = "label",
    group: str | None,
    validate: bool = True,
    test: Spectra | None = None,
    progress: Progress = lambda done, total: None,
) -> Model:
    """Fits a recipe to the spectra that have a `label`, cross-validates it and freezes it.

    `group` names the column of patients, whose spectra are never on both sides of a split.
    `group=None` says that the rows are independent. `validate=False` only fits, and so does not
    calibrate. `test` is an independent set with the same columns, for the finished model.

    A recipe with the steps `average` and `join` makes a model that calls patients from their wells,
    which it tells apart by the columns `patient` and `preparation`.
    """
    recipe = load_recipe(recipe)
    patients = None
    if (stages := stages_of(recipe.steps)) is None:
        data = dataset(spectra, label, group, recipe.seed)
    else:
        with reproducibly():
            patients = PatientTraining(recipe, stages, spectra, label, group)
        recipe, data = patients.recipe, patients.data
    if strangers := sorted(set(recipe.colours) - set(data.classes)):
        raise SpectideError(
            f"The recipe has a colour for {strangers[0]!r}, but the classes are "
            f"{', '.join(data.classes)}."
        )
    with blamed("The test set"):
        judge = None if test is None else _judge(test, data, patients)
    recipe = ready_for(recipe, data)

    prefitted = recipe.classifier.prefitted
    validate = validate and not prefitted
    total, done = _fits(recipe, data) if validate else 1, count(1)

    def tick() -> None:
        progress(min(next(done), total - 1), total)

    progress(0, total)
    with reproducibly():
        fitted, data = final_fit(recipe, data)
        tick()
        warnings = list(data.warnings)
        if patients:
            patients.leave_out(fitted.left_out)
        chosen = patients.selections(fitted) if patients else selections(fitted)
        warnings += about_the_substrate(recipe, chosen)
        validation, tests = None, list[Validation]()
        if validate:
            holding_out = patients.hold_out if patients else hold_out
            fitted, validation, tests = _validated(recipe, data, fitted, tick, holding_out)
            rows = "patients" if patients else "spectra"
            warnings += about_the_validation(recipe, data, validation, rows)
            warnings += about_the_data(data)
        if prefitted:
            warnings.append(
                "The classifier was fitted elsewhere, so it was neither cross-validated nor "
                "calibrated. Only an independent test set can show how good it is."
            )

        def frozen(tests: list[Validation]) -> Model:
            model = freeze(recipe, data, fitted, validation, tests, warnings)
            return patients.around(model, fitted) if patients else model

        model = frozen(tests)
        if judge is not None:
            with blamed("The test set"):
                model = frozen([*tests, judge(model)])
    progress(total, total)
    return model


def _judge(
    test: Spectra, data: Dataset, patients: PatientTraining | None
) -> Callable[[Model], Validation]:
    if patients is None:
        return independent_set(test, data).judge
    patients.check_test_set(test)
    return partial(patients.judge, spectra=test)


def _fits(recipe: Recipe, data: Dataset) -> int:
    scheme = recipe.validation
    extra = (scheme.method in DESIGNED) + scheme.permutations + bool(scheme.permutations)
    return 1 + len(scheme.splits(data.examples)[1]) + extra


def _validated(
    recipe: Recipe, data: Dataset, fitted: Fitted, tick: Tick, hold_out: HoldOut
) -> tuple[Fitted, Validation, list[Validation]]:
    """The fit at its temperature, the cross-validation, and the designed split if there is one."""
    examples, scheme, threshold = data.examples, recipe.validation, recipe.threshold
    calibrate = data.group is not None if recipe.calibrate is None else recipe.calibrate
    grouping = f"grouped by {data.group}" if data.group else "of independent spectra"
    method, folds = scheme.splits(examples)
    held = hold_out(recipe, examples, folds, tick)
    answers, crossed = held, None
    if calibrate:
        temperature = held.temperature(examples, threshold)
        fitted = replace(fitted, temperature=temperature)
        answers, crossed = (
            held.at(temperature, threshold),
            held.cross_calibrated(examples, threshold),
        )
    validation = summary(f"{method}, {grouping}", answers, examples, crossed)
    if selections(fitted):
        classifier_alone = replace(recipe, steps=())
        validation.optimistic_accuracy = plain_accuracy(classifier_alone, fitted.features, folds)
    if scheme.permutations:
        validation.permutation = permutation_test(recipe, examples, tick)

    if (split := scheme.designed_split(fitted.spectrum)) is None:
        return fitted, validation, []
    rest = hold_out(recipe, examples, [split], tick)
    if calibrate:
        rest = rest.at(held.temperature(examples, threshold, without=split[1]), threshold)
    name = f"{DESIGNED[scheme.method]} split, {grouping}"
    return fitted, validation, [summary(name, rest, examples)]
