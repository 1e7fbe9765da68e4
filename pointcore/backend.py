"""The one module that knows about the two Kerases.

`keras` is what `tf.keras` points to: Keras 3, or tf-keras when `TF_USE_LEGACY_KERAS=1`.
"""

import os
from collections.abc import Iterator
from typing import Any, TypeVar

import tensorflow as tf

if os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True"):
    import tf_keras as keras
else:
    import keras

    if keras.backend.backend() != "tensorflow":
        raise ImportError("gcnma-pcgat needs Keras's TensorFlow backend: set KERAS_BACKEND=tensorflow.")

__all__ = ["built", "keras", "named_weights", "optimizer_state", "register"]

Class = TypeVar("Class", bound=type)


def register(cls: Class) -> Class:
    """Lets a `.keras` file name the class, under a prefix that keeps it apart from Keras's own."""
    # Losses and metrics share names, and Keras has one registry for all.
    package = "gcnma_pcgat.metrics" if issubclass(cls, keras.metrics.Metric) else "gcnma_pcgat"
    return keras.utils.register_keras_serializable(package)(cls)


def built(layer: Any, input_shape: Any) -> Any:
    """Creates a sublayer's weights now, so that a saved model can be loaded before its first call."""
    with tf.name_scope(layer.name):  # tf-keras would otherwise call every kernel the same.
        layer.build(input_shape)
    layer.built = True
    return layer


def named_weights(layer: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each weight with its path of layer names, which is the same under both Kerases."""
    children = list(layer._flatten_layers(include_self=False, recursive=False))
    inherited = {id(weight) for child in children for weight in child.weights}
    if not isinstance(layer, keras.Model):  # tf-keras counts a compiled model's metrics as its weights.
        for weight in layer.weights:
            if id(weight) not in inherited:
                yield prefix + weight.name.split("/")[-1].split(":")[0], weight
    for child in children:
        if not isinstance(child, keras.metrics.Metric):
            yield from named_weights(child, f"{prefix}{child.name}/")


def optimizer_state(model: Any) -> dict[str, Any]:
    """Returns the variables of a compiled model's Adam, under names that both Kerases share."""
    optimizer = model.optimizer
    if not getattr(optimizer, "_momentums", None):
        optimizer.build(model.trainable_weights)
    names = {id(weight): name for name, weight in named_weights(model)}
    state = {"iterations": optimizer.iterations}
    slots = {"momentum": optimizer._momentums, "velocity": optimizer._velocities}
    if optimizer.use_ema:
        slots["average"] = optimizer._model_variables_moving_average
    for slot, variables in slots.items():
        for weight, variable in zip(model.trainable_weights, variables, strict=True):
            state[f"{slot}/{names[id(weight)]}"] = variable
    return state
