"""Recipes: flagfiles for training."""

from pathlib import Path
from typing import Any

from pointcore.files.atomic import PathLike
from pointcore.messages.errors import one_of
from pointcore.settings import flags
from pointcore.settings.catalogue import RECIPES, flag_groups, recipe_names


def read_recipe(recipe: PathLike | None) -> dict[str, Any]:
    """Returns the flags of a packaged recipe, or of any flagfile."""
    if recipe is None:
        return {}
    is_file = recipe not in recipe_names() and Path(recipe).is_file()
    path = Path(recipe) if is_file else RECIPES / f"{one_of('recipe', str(recipe), recipe_names())}.cfg"
    return flags.read(flag_groups("train"), path)
