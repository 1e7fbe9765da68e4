from typing import Any

import tensorflow as tf

from pointcore.layers.base import Layer, channels_of
from pointcore.messages.errors import whole_number


class EdgeLayer(Layer):
    """A layer that starts from `W·[x_i, x_j − x_i] + b` on each edge of a graph."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = whole_number("units", units)

    def build(self, input_shape: Any) -> None:
        shape = (2 * channels_of(input_shape), self.units)
        self.kernel = self.add_weight(name="kernel", shape=shape, initializer="glorot_uniform")
        self.bias = self.add_weight(name="bias", shape=(self.units,), initializer="zeros")

    def kernel_halves(self, dtype: tf.DType) -> list[tf.Tensor]:
        """Returns the parts of `W` for `x_i` and for `x_j − x_i`."""
        return tf.split(tf.cast(self.kernel, dtype), 2)

    def edge_terms(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns `u` and `v` for each point: `u_i + v_j` is that value, with no product per edge."""
        of_centre, of_edge = self.kernel_halves(features.dtype)
        own = tf.matmul(features, of_centre - of_edge) + tf.cast(self.bias, features.dtype)
        return own, tf.matmul(features, of_edge)
