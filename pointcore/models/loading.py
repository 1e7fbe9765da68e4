"""From whatever a user gives as a model to one that a task can run."""

import functools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from pointcore.backend import keras
from pointcore.backend.forks import check_not_forked
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import InputError
from pointcore.models import presets
from pointcore.models.base import MODELS, PresetModel
from pointcore.models.custom import LEARNED
from pointcore.models.inference import KEPT_MODELS
from pointcore.models.keras_configs import load_keras_file
from pointcore.tasks.protocol import Task

ModelLike: TypeAlias = keras.Model | PathLike


def resolve(model: ModelLike, tasks: Sequence[Task], to_train: Mapping[str, Any] | None = None) -> Any:
    """Returns a model of one of the tasks.

    Args:
        model: One of ours, any Keras model, a preset's name or folder, a run folder or a `.keras` file.
        to_train: The settings that it will be trained with. It is then a copy that no other call shares.
    """
    check_not_forked()
    if isinstance(model, str | os.PathLike):
        is_file = Path(model).suffix == ".keras" and Path(model).is_file()
        path = Path(model) if is_file else presets.find(model)
        if not is_file and (name := presets.read_config(path)[0]) not in MODELS:
            raise InputError(f"Cannot load {path}: it describes a {name}, not {_one_of(tasks)}.")
        model = _load_once(path.resolve(), _version(path)) if to_train is None else _load(path)
    if isinstance(model, keras.Model) and not isinstance(model, PresetModel):
        kind, learned = LEARNED.get(model, (None, {}))
        kinds = (kind,) if kind else tuple(task.custom_model for task in tasks if task.custom_model)
        if to_train is None:
            model = _wrap_once(model, kinds, json.dumps(learned))
        else:  # Its first call builds it, so that must have all the channels.
            model = _wrap(
                model, kinds, learned | {name: to_train[name] for name in to_train.keys() & {"attributes"}}
            )
    if getattr(model, "task", None) not in [task.name for task in tasks]:
        raise InputError(
            f"The model must be {_one_of(tasks)}, another Keras model, a preset or a run, "
            f"not a {type(model).__name__}."
        )
    return model


def _one_of(tasks: Sequence[Task]) -> str:
    return ", ".join(f"a {task.model.__name__}" for task in tasks)


def _load(path: Path) -> Any:
    return load_keras_file(path) if path.is_file() else PresetModel.from_preset(path)


@functools.lru_cache(KEPT_MODELS)
def _load_once(path: Path, version: object) -> Any:
    return _load(path)


def _version(path: Path) -> tuple[tuple[int, ...], ...]:
    """Changes whenever the model is written again."""
    files = [path] if path.is_file() else [path / presets.CONFIG, path / presets.WEIGHTS]
    stats = [file.stat() for file in files if file.exists()]
    return tuple((status.st_ino, status.st_size, status.st_mtime_ns) for status in stats)


@functools.lru_cache(KEPT_MODELS)
def _wrap_once(network: Any, kinds: tuple[type, ...], arguments: str) -> PresetModel:
    return _wrap(network, kinds, json.loads(arguments))


def _wrap(network: Any, kinds: tuple[Any, ...], arguments: Mapping[str, Any]) -> PresetModel:
    """Returns the first kind of model whose contract the network meets."""
    problems = []
    for kind in kinds:
        try:
            return kind(
                network, **{name: arguments[name] for name in arguments.keys() & kind.argument_names()}
            )
        except InputError as error:
            problems.append(str(error))
    raise InputError(" ".join(problems) or "This task takes only its own models.")
