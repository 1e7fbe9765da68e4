from typing import Any

import tensorflow as tf

from pointcore.backend import register
from pointcore.errors import InputError, whole_number
from pointcore.layers.base import Layer, dense


@register
class OffsetConv(Layer):
    """Encodes the offsets to a point's neighbours: `y_i = max_j MLP(o_ij)`. Not in the paper.

    It takes the first `GraphConv`'s place when the model works on local offsets. It has two layers
    because the maximum of a linear map sees only the convex hull, and so misses the nearest neighbours.

    Args:
        units: Output channels.
        hidden_units: Width of the first layer.

    Call:
        offsets: `(batch, points, k, channels)`.

    Returns:
        `(batch, points, units)`.

    >>> OffsetConv(32)(tf.random.normal((2, 64, 8, 3))).shape
    TensorShape([2, 64, 32])
    """

    def __init__(self, units: int, hidden_units: int = 32, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = whole_number("units", units)
        self.hidden_units = whole_number("hidden_units", hidden_units)

    def build(self, input_shape: Any) -> None:
        self.hidden = dense(self, input_shape[-1], self.hidden_units, activation="relu", name="hidden")
        self.project = dense(self, self.hidden_units, self.units, name="project")

    def call(self, offsets: tf.Tensor) -> tf.Tensor:
        if offsets.shape.rank != 4:
            raise InputError(f"`offsets` must have shape (batch, points, k, channels), not {offsets.shape}.")
        return tf.reduce_max(self.project(self.hidden(offsets)), axis=2)
