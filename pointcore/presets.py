"""Presets: a folder with `config.json` and `weights.h5` that opens under both Kerases, and runs no code."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import h5py

from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.backend import keras, local_value, named_weights
from pointcore.configurable import Configurable
from pointcore.errors import InputError

FORMAT_VERSION = 1
CONFIG = "config.json"
WEIGHTS = "weights.h5"
BEST = "best"

Model = TypeVar("Model", bound="PresetModel")


class PresetModel(Configurable, keras.Model):
    """A model whose arguments are enough to build it."""

    shipped_presets: ClassVar[Path]

    @classmethod
    def from_preset(cls: type[Model], preset: PathLike) -> Model:
        """Loads a shipped model by name, a preset folder, or the best model of a training run."""
        return load_any(preset, [cls])

    def save_to_preset(self, folder: PathLike) -> None:
        """Writes the arguments and weights to a folder that `from_preset` opens."""
        self.check_built()
        save(self, Path(folder))

    def check_built(self) -> None:
        if not self.built:
            raise InputError("The model has no weights yet: call it once first.")


def load_any(preset: PathLike, classes: Sequence[type[Model]]) -> Model:
    """Loads a preset as whichever of these classes it describes. No other class is ever built."""
    by_name = {cls.__name__: cls for cls in classes}
    if not isinstance(preset, str | os.PathLike):
        raise InputError(
            f"The model must be a {', a '.join(by_name)}, a preset or a run, not a {type(preset).__name__}."
        )
    folder = _find(preset, {cls.shipped_presets for cls in classes})
    with _blaming(folder / CONFIG):
        config = json.loads((folder / CONFIG).read_text(encoding="utf-8-sig"))
        if config["format_version"] > FORMAT_VERSION:
            raise InputError(f"format {config['format_version']} needs a newer gcnma-pcgat")
        if config["model"] not in by_name:
            raise InputError(f"it describes a {config['model']}, not a {' or '.join(by_name)}")
        model = by_name[config["model"]](**config["arguments"])
    restore(folder, "model", dict(named_weights(model)))
    return model


def _find(preset: PathLike, roots: set[Path]) -> Path:
    shipped = {path.parent.name: path.parent for root in roots for path in root.glob(f"*/{CONFIG}")}
    if isinstance(preset, str) and preset in shipped:
        return shipped[preset]
    for folder in (Path(preset), Path(preset) / BEST):
        if (folder / CONFIG).is_file():
            return folder
    raise InputError(
        f"{preset} is not a shipped preset for this task ({', '.join(sorted(shipped))}), a preset folder, "
        "or a run that has finished an epoch."
    )


def save(model: PresetModel, folder: Path, **groups: Mapping[str, Any]) -> None:
    """Writes a preset. Further groups of arrays go into the weights' file, so all change as one."""
    config = {"format_version": FORMAT_VERSION, "model": type(model).__name__, "arguments": model.arguments()}
    # The config marks a preset, so it lands last.
    with atomic.replacing(folder / CONFIG) as config_draft, atomic.replacing(folder / WEIGHTS) as draft:
        config_draft.write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
        with h5py.File(draft, "w") as file:
            for group, arrays in {"model": dict(named_weights(model)), **groups}.items():
                for name, array in arrays.items():
                    file[f"{group}/{name}"] = local_value(array) if hasattr(array, "assign") else array


def restore(folder: Path, group: str, variables: Mapping[str, Any]) -> None:
    """Sets each variable from a preset's array of that name."""
    with _blaming(folder / WEIGHTS), h5py.File(folder / WEIGHTS, "r") as file:
        for name, variable in variables.items():
            stored = file[f"{group}/{name}"]
            if stored.shape != tuple(variable.shape):
                raise InputError(f"{name} has shape {stored.shape}, not {tuple(variable.shape)}")
            variable.assign(stored[()])


def read_number(folder: Path, name: str) -> float:
    with _blaming(folder / WEIGHTS), h5py.File(folder / WEIGHTS, "r") as file:
        return float(file[name][()])


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot load {path}: {error}") from error
