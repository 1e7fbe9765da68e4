from typing import Any

import tensorflow as tf

from pointcore.backend import register
from pointcore.layers.base import Layer, dense
from pointcore.messages.errors import InputError, whole_number


@register
class OffsetConv(Layer):
    """Encodes the offsets to a point's neighbours: `y_i = W·[max_j e_ij ‖ 2·mean_j ReLU(e_ij)] + b`.

    `e_ij` is a two-layer MLP of the offset `o_ij`. The 2 makes up for the half that ReLU takes away.

    Not in the paper. It takes the first `GraphConv`'s place when the model works on local offsets. The
    maximum of a linear map would see only the convex hull, and a maximum alone cannot average noise away.

    Args:
        units: Output channels.
        hidden_units: Width of the MLP.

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
        width = self.hidden_units
        self.hidden = dense(self, input_shape[-1], width, activation="relu", name="hidden")
        self.encode = dense(self, width, width, name="encode")
        self.project = dense(self, 2 * width, self.units, name="project")

    def call(self, offsets: tf.Tensor) -> tf.Tensor:
        if offsets.shape.rank != 4:
            raise InputError(f"`offsets` must have shape (batch, points, k, channels), not {offsets.shape}.")
        edges = self.encode(self.hidden(offsets))
        pooled = [tf.reduce_max(edges, axis=2), 2 * tf.reduce_mean(tf.nn.relu(edges), axis=2)]
        return self.project(tf.concat(pooled, axis=-1))
