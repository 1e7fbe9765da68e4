from typing import Any

import tensorflow as tf

from pointcore.backend import keras, register
from pointcore.layers.edge_layer import EdgeLayer
from pointcore.messages.errors import one_of
from pointcore.ops.neighbours import neighbour_max
from pointcore.ops.tensors import as_neighbours

# The maximum may be taken before an activation only if that never decreases.
MONOTONE = ("relu", "leaky_relu", "elu", "selu", "softplus", "sigmoid", "tanh", "linear")


@register
class GraphConv(EdgeLayer):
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
        super().__init__(units, **kwargs)
        self.activation = one_of("activation", activation or "linear", MONOTONE)

    def call(self, features: tf.Tensor, neighbours: tf.Tensor) -> tf.Tensor:
        own, offered = self.edge_terms(features)
        strongest = neighbour_max(offered, as_neighbours(neighbours, features))
        return keras.activations.get(self.activation)(own + strongest)
