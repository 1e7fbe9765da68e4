from typing import Any

import tensorflow as tf

from pointcore.backend import register
from pointcore.layers.base import Layer, channels_of_each, dense
from pointcore.messages.errors import InputError, whole_number
from pointcore.ops.padding import mean_over_points


@register
class AdaptiveFusion(Layer):
    """Sums feature maps as `Σ wᵢ·Fᵢ`, with `w = softmax(MLP(their means over points))` (section 3.2.3).

    Args:
        hidden_units: Width of the MLP's hidden layer.

    Call:
        features: List of `(batch, points, channels)` tensors of one shape.
        lengths: `(batch,)` real rows of a padded batch.
        return_weights: Also returns the `(batch, maps)` weights.

    Returns:
        `(batch, points, channels)`.

    >>> AdaptiveFusion()([tf.random.normal((2, 64, 32)) for _ in range(3)]).shape
    TensorShape([2, 64, 32])
    """

    def __init__(self, hidden_units: int = 32, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_units = whole_number("hidden_units", hidden_units)

    def build(self, input_shape: Any) -> None:
        widths = channels_of_each(input_shape)
        if len(set(widths)) != 1:
            raise InputError(f"`features` must all have one width, not {widths}.")
        self.hidden = dense(self, sum(widths), self.hidden_units, activation="relu", name="hidden")
        self.score = dense(self, self.hidden_units, len(widths), name="score")

    def call(
        self, features: list[tf.Tensor], lengths: tf.Tensor | None = None, return_weights: bool = False
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        means = tf.concat([mean_over_points(each, lengths) for each in features], axis=-1)
        weights = tf.nn.softmax(self.score(self.hidden(means)))
        fused = tf.add_n([weights[:, number, None, None] * each for number, each in enumerate(features)])
        return (fused, weights) if return_weights else fused
