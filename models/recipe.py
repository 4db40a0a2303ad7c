"""Recipes: from a name, a TOML file or a dict to steps and a classifier."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import msgspec

from ..spectra.errors import SpectideError
from ..spectra.spectra import Kind
from .card import Colour
from .classifiers.base import Classifier
from .classifiers.catalogue import CLASSIFIERS
from .classifiers.foreign import ONNX, Estimator
from .classifiers.fusion import Fusion
from .examples import Examples
from .patients.steps import STAGES, stages_of
from .recipes.names import named_recipe
from .settings import Share, blamed, checked, one_of
from .steps.base import Step
from .steps.catalogue import STEPS
from .steps.references import with_files_in
from .training.auto import Auto
from .training.candidates import modality_of, shared_steps
from .training.schemes import Scheme

Part = TypeVar("Part", Step, Classifier)


@dataclass(frozen=True)
class _Written:
    """The top level of a recipe as a user writes it."""

    classifier: Any = None
    steps: Any = None
    description: str = ""
    threshold: Share = 0.75
    colours: dict[str, Colour] = field(default_factory=dict)
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    validation: dict[str, Any] | str = "k-fold"
    calibrate: bool | None = None
    substrate_bands: tuple[float, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """Steps and classifier are unfitted; fitting works on clones."""

    steps: tuple[Step, ...]
    classifier: Classifier
    description: str
    threshold: float
    colours: dict[str, str]
    seed: int
    validation: Scheme
    calibrate: bool | None  # None: where there is a group column
    substrate_bands: tuple[float, ...]
    classes: list[str] = field(default_factory=list)  # the data's, for a user's own classifier

    def with_budget(self, seconds: float) -> "Recipe":
        if not isinstance(self.classifier, Auto):
            raise SpectideError("A budget is only for the recipe auto. Leave it out.")
        return replace(
            self, classifier=replace(self.classifier, **checked(Auto, {"budget": seconds}))
        )

    def suited_to(self, data: Examples, kind: Kind) -> "Recipe":
        """With what `auto` leaves to the data filled in. It does not look at the labels."""
        if not isinstance(self.classifier, Auto):
            return self
        modality = self.classifier.modality or modality_of(data, kind)
        steps = self.steps or shared_steps(data, modality)
        return replace(self, steps=steps, classifier=replace(self.classifier, modality=modality))

    def as_dict(self) -> dict[str, Any]:
        """With every default filled in. `load_recipe` takes it back, but for an estimator."""
        whole = {
            **vars(self),
            "steps": [{"step": step.name, **_settings(step)} for step in self.steps],
            "classifier": {"name": self.classifier.name, **_settings(self.classifier)},
        }
        del whole["classes"]
        return msgspec.json.decode(msgspec.json.encode(whole), type=dict[str, Any])


RecipeSource = Recipe | Mapping[str, Any] | str | PathLike[str]


def load_recipe(source: RecipeSource) -> Recipe:
    if isinstance(source, Recipe):
        return source
    if isinstance(source, Mapping):
        with blamed("The recipe"):
            return _build(source, Path())
    path = Path(source)
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise SpectideError(f"There is no recipe file {path}.")
        path = named_recipe(source)
    with blamed(f"Recipe {source}"):
        try:
            return _build(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
        except UnicodeDecodeError:
            raise SpectideError("it is not UTF-8 text. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise SpectideError(f"it is not valid TOML. {error}.") from None


def _build(given: Mapping[str, Any], folder: Path) -> Recipe:
    """Files that the recipe names are looked for in `folder`."""
    rest = {str(key).casefold(): value for key, value in given.items()}
    entries, entry = rest.get("steps", ()), rest.get("classifier")
    # Steps and classifier may be objects, which are checked one by one.
    written = _Written(**checked(_Written, {**rest, "steps": None, "classifier": None}))
    if entry is None:
        raise SpectideError(
            'it names no classifier. Add one, such as classifier = { name = "lda" }.'
        )
    if not isinstance(entries, list | tuple):
        raise SpectideError('steps must be a list, such as steps = [{ step = "pca" }].')
    steps = []
    for number, step in enumerate(entries, 1):
        with blamed(f"step {number}"):
            kind, settings = _named(step, "step", STEPS | STAGES, "step")
            steps.append(with_files_in(kind(**checked(kind, settings)), folder))
    stages_of(steps)
    with blamed("classifier"):
        classifier = _classifier(entry, folder)
    with blamed("validation"):
        asked = written.validation
        scheme = Scheme(**checked(Scheme, {"method": asked} if isinstance(asked, str) else asked))
    built = {"steps": tuple(steps), "classifier": classifier, "validation": scheme}
    return Recipe(**{**vars(written), **built})


def _classifier(entry: object, folder: Path) -> Classifier:
    if isinstance(entry, Estimator):
        return entry
    if hasattr(entry, "fit") and (not isinstance(entry, Classifier) or hasattr(entry, "classes_")):
        return Estimator.of(entry)
    kind, settings = _named(entry, "name", {**CLASSIFIERS, Auto.name: Auto}, "classifier")
    classifier = kind(**kind.checked_settings(settings))
    if isinstance(classifier, ONNX) and classifier.file:
        return replace(classifier, file=str(folder / Path(classifier.file).expanduser()))
    if isinstance(classifier, Fusion):
        members = [_member(n, member, folder) for n, member in enumerate(classifier.members, 1)]
        return replace(classifier, members=tuple(members))
    return classifier


def _member(number: int, entry: dict[str, Any] | str, folder: Path) -> dict[str, Any]:
    """Checked now, and not when its turn comes to be fitted."""
    with blamed(f"member {number}"):
        settings = _settings_given(entry, "name")
        steps = settings.pop("steps", ())
        whole = _build({"steps": steps, "classifier": settings}, folder).as_dict()
    return {**whole["classifier"], "steps": whole["steps"]}


def _named(
    entry: object, key: str, known: Mapping[str, type[Part]], what: str
) -> tuple[type[Part], dict[str, Any]]:
    if isinstance(entry, Step if key == "step" else Classifier):
        return cast("type[Part]", type(entry)), _settings(cast("Part", entry))
    settings = _settings_given(entry, key)
    if key not in settings:
        raise SpectideError(f'it lacks its name, such as {key} = "{next(iter(known))}".')
    return known[one_of(settings.pop(key), known, what)], settings


def _settings_given(entry: object, key: str) -> dict[str, Any]:
    if isinstance(entry, str):
        return {key: entry}
    if not isinstance(entry, Mapping):
        raise SpectideError(f'{entry!r} will not do. Give a name, or a table with {key} = "...".')
    return {str(name).casefold(): value for name, value in entry.items()}


def _settings(part: Step | Classifier) -> dict[str, Any]:
    settings = {setting.name: getattr(part, setting.name) for setting in fields(part)}
    return {name: value for name, value in settings.items() if value is not None}
