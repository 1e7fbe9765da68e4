"""The one module that knows about the two Kerases.

`keras` is what `tf.keras` points to: Keras 3, or tf-keras when `TF_USE_LEGACY_KERAS=1`.
"""

import os
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

IS_LEGACY = os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")
if IS_LEGACY:
    import tf_keras as keras
else:
    import keras

    if keras.backend.backend() != "tensorflow":
        raise ImportError("gcnma-pcgat needs Keras's TensorFlow backend: set KERAS_BACKEND=tensorflow.")

__all__ = [
    "IS_LEGACY",
    "BatchNormalization",
    "built",
    "dropout",
    "keras",
    "local_value",
    "momentum_of",
    "named_weights",
    "optimizer_state",
    "register",
    "reseed",
]

Class = TypeVar("Class", bound=type)


def register(cls: Class) -> Class:
    """Lets a `.keras` file name the class, under a prefix that keeps it apart from Keras's own."""
    # Losses and metrics share names, and Keras has one registry for all.
    package = "gcnma_pcgat.metrics" if issubclass(cls, keras.metrics.Metric) else "gcnma_pcgat"
    return keras.utils.register_keras_serializable(package)(cls)


class _MaskedAcrossDevices(keras.layers.BatchNormalization):
    """Keras 3's own layer stops synchronising when it is given a mask."""

    def _moments(self, inputs: tf.Tensor, mask: tf.Tensor | None) -> Any:
        if mask is None or not self.synchronized:
            return super()._moments(inputs, mask)
        real = tf.cast(mask, inputs.dtype)[..., None]

        def total(values: tf.Tensor) -> tf.Tensor:
            return tf.distribute.get_replica_context().all_reduce("sum", tf.reduce_sum(values * real, [0, 1]))

        count = total(tf.ones_like(real))
        mean = total(inputs) / count
        return mean, total(tf.square(inputs - mean)) / count


BatchNormalization = keras.layers.BatchNormalization if IS_LEGACY else _MaskedAcrossDevices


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


def local_value(variable: Any) -> np.ndarray:
    """Returns this machine's copy of a variable. A plain read may wait for every other machine."""
    stored = variable.value if not IS_LEGACY and isinstance(variable, keras.Variable) else variable
    stored = vars(stored).get("_variable", stored)  # Under mixed precision, tf-keras wraps it.
    return np.asarray(getattr(stored, "values", [stored])[0].numpy())


def dropout(rate: float, **kwargs: Any) -> Any:
    """Returns a dropout layer whose randomness `reseed` can set."""
    return built(keras.layers.Dropout(rate, **kwargs, **{"force_generator": True} if IS_LEGACY else {}), None)


def reseed(model: Any, *seeds: int) -> None:
    """Makes the next masks of a model's own dropout layers follow from the seeds alone."""
    for number, layer in enumerate(model.layers):
        if isinstance(layer, keras.layers.Dropout) and layer.rate:
            if IS_LEGACY:
                layer._random_generator._maybe_init()
            state = layer._random_generator._generator.state if IS_LEGACY else layer.seed_generator.state
            state.assign(np.random.default_rng([*seeds, number]).integers(2**30, size=state.shape[0]))


def momentum_of(optimizer: Any, variable: Any) -> Any:
    if IS_LEGACY:
        return optimizer._momentums[optimizer._index_dict[optimizer._var_key(variable)]]
    return optimizer._momentums[optimizer._get_variable_index(variable)]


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
