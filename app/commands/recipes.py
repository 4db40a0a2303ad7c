from typing import Annotated

from typer import Argument


def recipes(
    name: Annotated[str | None, Argument(help="The recipe to print, as TOML to edit.")] = None,
) -> None:
    """List the named recipes, or print one."""
    from ..recipes import list_recipes, print_recipe

    if name is None:
        list_recipes()
    else:
        print_recipe(name)
