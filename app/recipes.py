"""What `spectide recipes` prints."""

import tomllib

from ..models.recipes.names import named_recipe, named_recipes


def list_recipes() -> None:
    recipes = named_recipes()
    width = max(map(len, recipes))
    for name, path in recipes.items():
        print(f"{name:<{width}}  {tomllib.loads(path.read_text(encoding='utf-8'))['description']}")


def print_recipe(name: str) -> None:
    print(named_recipe(name).read_text(encoding="utf-8"), end="")
