"""Gives a user's Keras model what a task asks of its own models."""

import functools
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from pointcore.backend import keras
from pointcore.messages.errors import InputError
from pointcore.models import keras_configs
from pointcore.models.base import PresetModel

# What training learned for each user's network, such as its class names.
LEARNED: weakref.WeakKeyDictionary[Any, tuple[type, dict[str, Any]]] = weakref.WeakKeyDictionary()


class CustomModel(PresetModel):
    """A model that holds a user's `network`. A subclass calls `hold` and `probe` in its constructor."""

    contract = ""

    def hold(self, network: Any) -> None:
        """Takes a Keras model, or a stored config of one."""
        if not isinstance(network, keras.Model | Mapping):
            raise InputError(f"`network` must be a Keras model, not a {type(network).__name__}.")
        self.network = keras_configs.rebuild(network) if isinstance(network, Mapping) else network
        self.built = True

    def input_sizes(self) -> tuple[int | None, int | None]:
        """Returns the number of points and of channels that the network demands, where it does."""
        shapes = [tuple(tensor.shape) for tensor in getattr(self.network, "inputs", None) or ()]
        return next((shape[1:] for shape in shapes if len(shape) == 3), (None, None))

    def probe(self, inputs: Any) -> np.ndarray:
        """Returns the network's output, and builds the network if it is not built."""
        try:
            output = self.network(tf.nest.map_structure(tf.constant, inputs), training=False)
        except Exception as error:  # The network is the user's, and may raise anything.
            raise self.breach(
                f"it raised {type(error).__name__}: {' '.join(str(error).split())[:300]}"
            ) from error
        if not tf.is_tensor(output):
            raise self.breach(f"it gave a {type(output).__name__}")
        return tf.cast(output, tf.float32).numpy()

    def breach(self, problem: str) -> InputError:
        return InputError(f"{self.contract}, but {problem}.")

    @functools.cached_property
    def supports_xla(self) -> bool:  # type: ignore[override]
        example = tf.nest.map_structure(tf.constant, self.example_input())
        compiled = tf.function(lambda inputs: self(inputs), jit_compile=True, autograph=False)
        try:
            compiled.experimental_get_compiler_ir(example)(stage="hlo")
        except (ValueError, tf.errors.OpError):
            return False
        return True

    def stored_arguments(self) -> dict[str, Any]:
        return self.arguments() | {"network": keras_configs.describe(self.network)}

    def copied_arguments(self) -> dict[str, Any]:
        return self.arguments() | {"network": type(self.network).from_config(self.network.get_config())}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.stored_arguments()

    def become(self, trained: PresetModel) -> None:
        self.inherit_weights(trained)
        learned = {name: value for name, value in trained.arguments().items() if name != "network"}
        for name in learned:
            setattr(self, name, getattr(trained, name))
        LEARNED[self.network] = (type(self), learned)


def repeat_rows(points: tf.Tensor, lengths: tf.Tensor, count: Any) -> tf.Tensor:
    """Fills each cloud to `count` rows with repeats of its real ones, for a network that knows no padding."""
    return tf.gather(points, tf.range(count) % tf.cast(lengths, tf.int32)[:, None], batch_dims=1)
