"""Recipes: from a name, a TOML file or a dict to steps and a classifier."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from ..spectra.errors import SpectideError
from ..spectra.spectra import Kind
from .auto import Auto
from .candidates import modality_of, shared_steps
from .card import Colour
from .classifiers.base import Classifier
from .classifiers.catalogue import CLASSIFIERS
from .examples import Examples
from .recipes.names import named_recipe
from .schemes import Scheme
from .settings import Share, blamed, checked, one_of
from .steps.base import Step
from .steps.catalogue import STEPS

Part = TypeVar("Part", Step, Classifier)


@dataclass(frozen=True)
class _Written:
    """The top level of a recipe as a user writes it."""

    classifier: dict[str, Any] | str | None = None
    steps: tuple[dict[str, Any] | str, ...] = ()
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
        """With every default filled in. `load_recipe` takes it back."""
        whole = {
            **vars(self),
            "steps": [{"step": step.name, **_settings(step)} for step in self.steps],
            "classifier": {"name": self.classifier.name, **_settings(self.classifier)},
        }
        return msgspec.json.decode(msgspec.json.encode(whole), type=dict[str, Any])


RecipeSource = Recipe | Mapping[str, Any] | str | PathLike[str]


def load_recipe(source: RecipeSource) -> Recipe:
    if isinstance(source, Recipe):
        return source
    if isinstance(source, Mapping):
        with blamed("The recipe"):
            return _build(source)
    path = Path(source)
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise SpectideError(f"There is no recipe file {path}.")
        path = named_recipe(source)
    with blamed(f"Recipe {source}"):
        try:
            return _build(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except UnicodeDecodeError:
            raise SpectideError("it is not UTF-8 text. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise SpectideError(f"it is not valid TOML. {error}.") from None


def _build(given: Mapping[str, Any]) -> Recipe:
    written = _Written(**checked(_Written, given))
    if written.classifier is None:
        raise SpectideError(
            'it names no classifier. Add one, such as classifier = { name = "lda" }.'
        )
    steps = []
    for number, entry in enumerate(written.steps, 1):
        with blamed(f"step {number}"):
            steps.append(_part(entry, "step", STEPS, "step"))
    with blamed("classifier"):
        classifier = _part(written.classifier, "name", {**CLASSIFIERS, "auto": Auto}, "classifier")
    with blamed("validation"):
        asked = written.validation
        scheme = Scheme(**checked(Scheme, {"method": asked} if isinstance(asked, str) else asked))
    built = {"steps": tuple(steps), "classifier": classifier, "validation": scheme}
    return Recipe(**{**vars(written), **built})


def _part(
    entry: dict[str, Any] | str, key: str, known: Mapping[str, type[Part]], what: str
) -> Part:
    settings = (
        {key: entry} if isinstance(entry, str) else {k.casefold(): v for k, v in entry.items()}
    )
    if key not in settings:
        raise SpectideError(f'it lacks its name, such as {key} = "{next(iter(known))}".')
    kind = known[one_of(settings.pop(key), known, what)]
    return kind(**checked(kind, settings))


def _settings(part: Step | Classifier) -> dict[str, Any]:
    return {name: value for name, value in asdict(part).items() if value is not None}
