from typing import Any

import tensorflow as tf

from pointcore.backend import keras, register
from pointcore.errors import one_of, whole_number
from pointcore.layers.base import Layer, channels_of
from pointcore.ops.neighbours import neighbour_max
from pointcore.ops.tensors import as_neighbours

# The maximum may be taken before an activation only if that never decreases.
MONOTONE = ("relu", "leaky_relu", "elu", "selu", "softplus", "sigmoid", "tanh", "linear")


@register
class GraphConv(Layer):
    """Edge convolution: `y_i = max_j σ(W·[x_i, x_j − x_i] + b)` (section 3.1).

    With `W = [U; V]` this equals `σ((U − V)·x_i + b + max_j V·x_j)`, which needs no product per edge.

    Args:
        units: Output channels.
        activation: Name of an activation that never decreases, or None.

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k)` indices, as from `KNN`.

    Returns:
        `(batch, points, units)`.

    >>> points = tf.random.normal((2, 64, 3))
    >>> GraphConv(32)(points, KNN(8)(points)).shape
    TensorShape([2, 64, 32])
    """

    def __init__(self, units: int, activation: str | None = "relu", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = whole_number("units", units)
        self.activation = one_of("activation", activation or "linear", MONOTONE)

    def build(self, input_shape: Any) -> None:
        shape = (2 * channels_of(input_shape), self.units)
        self.kernel = self.add_weight(name="kernel", shape=shape, initializer="glorot_uniform")
        self.bias = self.add_weight(name="bias", shape=(self.units,), initializer="zeros")

    def call(self, features: tf.Tensor, neighbours: tf.Tensor) -> tf.Tensor:
        neighbours = as_neighbours(neighbours, features)
        of_centre, of_edge = tf.split(tf.cast(self.kernel, features.dtype), 2)
        own = tf.matmul(features, of_centre - of_edge) + tf.cast(self.bias, features.dtype)
        strongest = neighbour_max(tf.matmul(features, of_edge), neighbours)
        return keras.activations.get(self.activation)(own + strongest)
