"""The one package that knows about the two Kerases, and about anything private in them or in TensorFlow.

`keras` is what `tf.keras` points to: Keras 3, or tf-keras when `TF_USE_LEGACY_KERAS=1`.
"""

import os
from typing import Any, TypeVar

import tensorflow as tf

IS_LEGACY = os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")
if IS_LEGACY:
    import tf_keras as keras
else:
    import keras

    if keras.backend.backend() != "tensorflow":
        raise ImportError("gcnma-pcgat needs Keras's TensorFlow backend: set KERAS_BACKEND=tensorflow.")

__all__ = ["IS_LEGACY", "built", "dropout", "keras", "register"]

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


def dropout(rate: float, **kwargs: Any) -> Any:
    """Returns a dropout layer whose randomness `weights.reseed` can set."""
    return built(keras.layers.Dropout(rate, **kwargs, **{"force_generator": True} if IS_LEGACY else {}), None)
