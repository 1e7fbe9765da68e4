from typing import Any

import tensorflow as tf

from gcnma.layers.graph_conv import GraphConv
from pointcore.backend import register
from pointcore.layers.base import Layer, channels_of, sublayer
from pointcore.messages.errors import whole_number
from pointcore.ops.tensors import size
from pointcore.ops.xla import materialised


@register
class NodeShuffle(Layer):
    """Widens features `ratio` times by a `GraphConv`, and deals them out to new points (section 3.3).

    Args:
        ratio: New points for each input point. Those of point `i` start at row `i × ratio`.
        units: Channels of each new point. None keeps the input's.

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k)` indices.

    Returns:
        `(batch, ratio × points, units)`.

    >>> features = tf.random.normal((2, 64, 32))
    >>> NodeShuffle(4)(features, KNN(8)(features)).shape
    TensorShape([2, 256, 32])
    """

    def __init__(self, ratio: int = 4, units: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ratio = whole_number("ratio", ratio, 2)
        self.units = None if units is None else whole_number("units", units)

    def build(self, input_shape: Any) -> None:
        channels = channels_of(input_shape)
        self.expand = sublayer(
            self, GraphConv, channels, self.ratio * (self.units or channels), name="expand"
        )

    def call(self, features: tf.Tensor, neighbours: tf.Tensor) -> tf.Tensor:
        shape = [size(features, 0), size(features, 1) * self.ratio, self.expand.units // self.ratio]
        return tf.reshape(materialised(self.expand(features, neighbours)), shape)
