"""A model's variables, under names that both Kerases share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pointcore.backend import keras
from pointcore.backend.private import random_state, slots_of, sublayers


def named_weights(layer: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each weight with its path of layer names.

    The weights of a user's network are numbered, since Keras names its layers anew each time.
    """
    children = sublayers(layer)
    inherited = {id(weight) for child in children for weight in child.weights}
    for weight in _without_metrics(layer):
        if id(weight) not in inherited:
            yield prefix + weight.name.split("/")[-1].split(":")[0], weight
    for child in children:
        if isinstance(child, keras.Model):
            yield from ((f"{prefix}network/{n}", weight) for n, weight in enumerate(_without_metrics(child)))
        else:
            yield from named_weights(child, f"{prefix}{child.name}/")


def _without_metrics(layer: Any) -> list[Any]:
    """tf-keras counts a compiled model's metrics as its weights."""
    metrics = layer.metrics if isinstance(layer, keras.Model) else []
    excluded = {id(variable) for metric in metrics for variable in metric.variables}
    return [weight for weight in layer.weights if id(weight) not in excluded]


def optimizer_state(model: Any) -> dict[str, Any]:
    """Returns the variables of a compiled model's Adam."""
    names = {id(weight): name for name, weight in named_weights(model)}
    state = {"iterations": model.optimizer.iterations}
    for slot, variables in slots_of(model.optimizer, model.trainable_weights).items():
        for weight, variable in zip(model.trainable_weights, variables, strict=True):
            state[f"{slot}/{names[id(weight)]}"] = variable
    return state


def dropout_states(model: Any) -> dict[int, Any]:
    """Returns the random state of each dropout layer, by the layer's place in the model."""
    own = sublayers(model)
    layers = own + [inner for layer in own for inner in sublayers(layer, recursive=True)]
    states = {
        number: random_state(layer)
        for number, layer in enumerate(layers)
        if isinstance(layer, keras.layers.Dropout) and layer.rate
    }
    return {number: state for number, state in states.items() if state is not None}


def reseed(states: dict[int, Any], *seeds: int) -> None:
    """Makes the next masks of the layers of `dropout_states` follow from the seeds alone."""
    for number, state in states.items():
        state.assign(np.random.default_rng([*seeds, number]).integers(2**30, size=state.shape[0]))
