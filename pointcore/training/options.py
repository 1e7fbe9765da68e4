"""Turns one flat set of options, as flags give them, into a model and its settings."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from pointcore.atomic import PathLike
from pointcore.backend import named_weights
from pointcore.errors import InputError


def deal_out(options: Mapping[str, Any], *owners: Any) -> list[dict[str, Any]]:
    """Returns the options that each owner, a model class or a dataclass, takes."""
    names = [
        owner.argument_names()
        if hasattr(owner, "argument_names")
        else [field.name for field in fields(owner)]
        for owner in owners
    ]
    if unknown := set(options).difference(*names):
        raise InputError(f"This task has no setting {', '.join(f'`{name}`' for name in sorted(unknown))}.")
    return [{name: value for name, value in options.items() if name in taken} for taken in names]


def inherit_weights(model: Any, parent: Any, fresh_layers: Collection[str] = ()) -> None:
    """Starts a model from another's weights, except in the layers named."""
    inherited = dict(named_weights(parent))
    for name, weight in named_weights(model):
        if name.split("/")[0] in fresh_layers:
            continue
        if name not in inherited or inherited[name].shape != weight.shape:
            raise InputError(f"The model of `init` has no weights that fit {name}: keep its architecture.")
        weight.assign(inherited[name])


def source_flags(task: str, data: PathLike | None, init: PathLike | None) -> dict[str, Any]:
    """Returns the flags that say where a run starts from, in a form that holds in any working folder."""
    start = Path(init).resolve() if init and Path(init).exists() else init
    return {"task": task, "data": Path(data).resolve() if data else "", "init": start or None}
