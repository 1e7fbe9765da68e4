from typing import Any

import tensorflow as tf

from gcnma.layers.graph_conv import GraphConv
from pointcore.backend import register
from pointcore.layers.base import Layer, channels_of, sublayer
from pointcore.messages.errors import whole_number
from pointcore.ops.tensors import size


@register
class NodeShuffle(Layer):
    """Widens features `ratio` times by a `GraphConv`, and deals them out to new points (section 3.3).

    Args:
        ratio: New points for each input point. Those of point `i` start at row `i × ratio`.

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k)` indices.

    Returns:
        `(batch, ratio × points, channels)`.

    >>> features = tf.random.normal((2, 64, 32))
    >>> NodeShuffle(4)(features, KNN(8)(features)).shape
    TensorShape([2, 256, 32])
    """

    def __init__(self, ratio: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ratio = whole_number("ratio", ratio, 2)

    def build(self, input_shape: Any) -> None:
        channels = channels_of(input_shape)
        self.expand = sublayer(self, GraphConv, channels, self.ratio * channels, name="expand")

    def call(self, features: tf.Tensor, neighbours: tf.Tensor) -> tf.Tensor:
        shape = [size(features, 0), size(features, 1) * self.ratio, size(features, 2)]
        return tf.reshape(self.expand(features, neighbours), shape)
