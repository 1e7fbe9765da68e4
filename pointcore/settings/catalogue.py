"""What the packages offer the commands, found without importing TensorFlow."""

import functools
import importlib
import importlib.util
import pkgutil
import sys
from pathlib import Path

from pointcore.settings.fields import Settings

PACKAGES = ("gcnma", "pcgat")
ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "tools" / "configs"


@functools.cache
def task_modules() -> dict[str, str]:
    """Returns the module of each shipped task, by the task's name, which is the file's."""
    return {
        module.name: f"{package}.tasks.{module.name}"
        for package in PACKAGES
        for module in pkgutil.iter_modules([str(ROOT / package / "tasks")])
        if not module.name.startswith("_")
    }


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.cfg"))


def flag_groups(command: str) -> list[type[Settings]]:
    _load_settings()
    return list(Settings.groups[command])


@functools.cache
def _load_settings() -> None:
    """Runs each package's `settings.py` alone, since its `__init__` imports TensorFlow."""
    for package in PACKAGES:
        name = f"{package}.settings"
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, ROOT / package / "settings.py")
            assert spec and spec.loader
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
