from typing import Any

import tensorflow as tf

from pointcore.backend import register
from pointcore.layers.base import Layer, channels_of, dense
from pointcore.messages.errors import whole_number
from pointcore.ops.padding import mean_over_points


@register
class ChannelAttention(Layer):
    """Scales each channel by `sigmoid(MLP(mean over points))` (sections 3.2.1 and 3.3).

    Args:
        reduction: The MLP's hidden layer is this many times narrower than the input.

    Call:
        features: `(batch, points, channels)`.
        lengths: `(batch,)` real rows of a padded batch.
        return_weights: Also returns the `(batch, channels)` scales.

    Returns:
        `(batch, points, channels)`.

    >>> ChannelAttention()(tf.random.normal((2, 64, 32))).shape
    TensorShape([2, 64, 32])
    """

    def __init__(self, reduction: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reduction = whole_number("reduction", reduction)

    def build(self, input_shape: Any) -> None:
        channels = channels_of(input_shape)
        hidden = max(channels // self.reduction, 1)
        self.squeeze = dense(self, channels, hidden, activation="relu", name="squeeze")
        self.excite = dense(self, hidden, channels, activation="sigmoid", name="excite")

    def call(
        self, features: tf.Tensor, lengths: tf.Tensor | None = None, return_weights: bool = False
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        weights = self.excite(self.squeeze(mean_over_points(features, lengths)))
        scaled = features * weights[:, None]
        return (scaled, weights) if return_weights else scaled
