"""Presets: a folder with `config.json` and `weights.h5` that opens under both Kerases, and runs no code."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pointcore.backend.private import local_value
from pointcore.files import atomic, hdf5, outputs
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import InputError
from pointcore.settings.catalogue import PACKAGES, ROOT

# Format 2 adds arguments, and models that hold a user's network. Format 1 opens as it is.
FORMAT_VERSION = 2
CONFIG = "config.json"
WEIGHTS = "weights.h5"
BEST = "best"
CONFIG_KIND = outputs.report_with("arguments", "a preset's configuration")


def shipped() -> dict[str, Path]:
    configs = (path for package in PACKAGES for path in sorted(ROOT.glob(f"{package}/presets/*/{CONFIG}")))
    return {path.parent.name: path.parent for path in configs}


def description(folder: Path) -> str:
    """Returns the first paragraph of a shipped preset's card."""
    return " ".join((folder / "README.md").read_text(encoding="utf-8").split("\n\n")[1].split())


def find(preset: PathLike) -> Path:
    if not isinstance(preset, str | os.PathLike):
        raise InputError(f"A preset is a name or a folder, not a {type(preset).__name__}.")
    if preset in (known := shipped()):
        return known[str(preset)]
    for folder in (Path(preset), Path(preset) / BEST):
        if (folder / CONFIG).is_file():
            return folder
    raise InputError(
        f"{preset} is not a shipped preset ({', '.join(known)}), a preset folder, "
        "or a run that has finished an epoch."
    )


def read_config(folder: Path) -> tuple[str, dict[str, Any]]:
    """Returns the name of a preset's class, and its arguments."""
    with blaming(folder / CONFIG):
        config = json.loads((folder / CONFIG).read_text(encoding="utf-8-sig"))
        if config["format_version"] > FORMAT_VERSION:
            raise InputError(f"format {config['format_version']} needs a newer gcnma-pcgat")
        return str(config["model"]), dict(config["arguments"])


def save(model: Any, folder: Path, **groups: Mapping[str, Any]) -> None:
    """Writes a preset. Further groups of arrays go into the weights' file, so all change as one."""
    outputs.check(folder / CONFIG, CONFIG_KIND)
    outputs.check(folder / WEIGHTS, WEIGHTS_KIND)
    config = {
        "format_version": FORMAT_VERSION,
        "model": type(model).__name__,
        "arguments": model.stored_arguments(),
    }
    # The config marks a preset, so it lands last.
    with atomic.replacing(folder / CONFIG) as config_draft, atomic.replacing(folder / WEIGHTS) as draft:
        atomic.write_json(config_draft, config)
        with hdf5.writing(draft) as file:
            for group, arrays in {"model": model.weights_by_name(), **groups}.items():
                for name, array in arrays.items():
                    file.put(f"{group}/{name}", local_value(array) if hasattr(array, "assign") else array)


def restore(folder: Path, group: str, variables: Mapping[str, Any]) -> None:
    """Sets each variable from a preset's array of that name."""
    with blaming(folder / WEIGHTS), hdf5.open_contained(folder / WEIGHTS) as file:
        for name, variable in variables.items():
            stored = file[f"{group}/{name}"]
            if stored.shape != tuple(variable.shape):
                raise InputError(f"{name} has shape {stored.shape}, not {tuple(variable.shape)}")
            variable.assign(stored[()])


def read_number(folder: Path, name: str) -> float:
    with blaming(folder / WEIGHTS), hdf5.open_contained(folder / WEIGHTS) as file:
        return float(file[name][()])


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot load {path}: {str(error).partition(os.linesep)[0]}") from error


def _holds_weights(path: Path) -> bool:
    """A kill can leave a preset's weights without their config."""
    if path.with_name(CONFIG).exists():
        return True
    try:
        with hdf5.open_contained(path) as file:
            return "model" in file
    except (InputError, OSError):
        return False


WEIGHTS_KIND = outputs.Kind("a preset's weights", atomic.check_writable, _holds_weights)
