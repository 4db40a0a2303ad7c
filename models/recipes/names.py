"""Finding a named recipe, without the libraries that it takes to run one."""

from pathlib import Path

from ..settings import one_of


def named_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def named_recipe(name: object) -> Path:
    recipes = named_recipes()
    return recipes[one_of(name, recipes, "recipe")]
