"""Every use of a private name of Keras or TensorFlow.

Each is looked up when it is called, so a name that moves upstream cannot break an import. What serves only
speed or a better message falls back to doing nothing.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from pointcore.backend import IS_LEGACY, keras


def sublayers(layer: Any, recursive: bool = False) -> list[Any]:
    found = layer._flatten_layers(include_self=False, recursive=recursive)
    return [child for child in found if not isinstance(child, keras.metrics.Metric)]


def local_value(variable: Any) -> np.ndarray:
    """Returns this machine's copy of a variable. A plain read may wait for every other machine."""
    stored = variable.value if not IS_LEGACY and isinstance(variable, keras.Variable) else variable
    stored = vars(stored).get("_variable", stored)  # Under mixed precision, tf-keras wraps it.
    return np.asarray(getattr(stored, "values", [stored])[0].numpy())


def random_state(dropout: Any) -> Any:
    """Returns the variable that a dropout layer's next mask follows from, or None if it has none."""
    if not IS_LEGACY:
        return dropout.seed_generator.state
    dropout._random_generator._maybe_init()
    return getattr(dropout._random_generator._generator, "state", None)


def momentum_of(adam: Any, variable: Any) -> Any:
    if IS_LEGACY:
        return adam._momentums[adam._index_dict[adam._var_key(variable)]]
    return adam._momentums[adam._get_variable_index(variable)]


def slots_of(adam: Any, weights: list[Any]) -> dict[str, list[Any]]:
    """Returns each kind of variable that Adam keeps for these weights, in their order."""
    if not getattr(adam, "_momentums", None):
        adam.build(weights)
    slots = {"momentum": adam._momentums, "velocity": adam._velocities}
    return slots | {"average": adam._model_variables_moving_average} if adam.use_ema else slots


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


def inside_xla() -> bool:
    try:
        return tf.__internal__.get_enclosing_xla_context() is not None
    except AttributeError:
        return False


def optimization_barrier(tensor: tf.Tensor) -> tf.Tensor:
    try:
        from tensorflow.compiler.tf2xla.python.xla import optimization_barrier as barrier
    except ImportError:
        return tensor
    return barrier(tensor)[0]


def runtime_started() -> bool:
    """Says whether TensorFlow has started its threads."""
    try:
        from tensorflow.python.eager.context import context_safe

        return context_safe() is not None and context_safe()._initialized
    except (AttributeError, ImportError):
        return False
