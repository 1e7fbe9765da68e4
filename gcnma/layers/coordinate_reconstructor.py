from typing import Any

import tensorflow as tf

from pointcore.backend import built, keras, register
from pointcore.layers.base import Layer, channels_of, dense
from pointcore.messages.errors import whole_number


@register
class CoordinateReconstructor(Layer):
    """Turns each point's features into three coordinates by a two-layer MLP (section 3.3).

    The coordinates stay in full precision under mixed precision.

    Args:
        hidden_units: Width of the hidden layer.

    Call:
        features: `(batch, points, channels)`.
        return_features: Also returns the hidden layer's output.

    Returns:
        `(batch, points, 3)`.

    >>> CoordinateReconstructor()(tf.random.normal((2, 64, 32))).shape
    TensorShape([2, 64, 3])
    """

    def __init__(self, hidden_units: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_units = whole_number("hidden_units", hidden_units)

    def build(self, input_shape: Any) -> None:
        self.hidden = dense(
            self, channels_of(input_shape), self.hidden_units, activation="relu", name="hidden"
        )
        project = keras.layers.Dense(3, name="project", dtype=self.variable_dtype)
        self.project = built(project, (None, None, self.hidden_units))

    def call(
        self, features: tf.Tensor, return_features: bool = False
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        hidden = self.hidden(features)
        return (self.project(hidden), hidden) if return_features else self.project(hidden)
