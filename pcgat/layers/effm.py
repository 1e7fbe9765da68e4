from typing import Any

import tensorflow as tf

from pcgat.layers.projection import Projection
from pointcore.backend import register
from pointcore.layers.base import Layer, channels_of_each, sublayer
from pointcore.messages.errors import whole_number


@register
class EFFM(Layer):
    """Fuses feature maps and corrects the result by its own reconstruction error (Eqs 3.9–3.12).

    Args:
        units: Width of the projection. The output is twice as wide.

    Call:
        features: List of `(batch, points, channels)` tensors.
        lengths: `(batch,)` real rows of a padded batch.

    Returns:
        `(batch, points, 2 × units)`.

    >>> EFFM(16)([tf.random.normal((2, 64, 8)), tf.random.normal((2, 64, 24))]).shape
    TensorShape([2, 64, 32])
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = whole_number("units", units)

    def build(self, input_shape: Any) -> None:
        channels = sum(channels_of_each(input_shape))
        self.project = sublayer(self, Projection, channels, self.units, name="project")
        self.back_project = sublayer(self, Projection, self.units, channels, name="back_project")
        self.project_error = sublayer(self, Projection, channels, self.units, name="project_error")

    def call(
        self, features: list[tf.Tensor], lengths: tf.Tensor | None = None, training: bool | None = None
    ) -> tf.Tensor:
        stacked = tf.concat(features, axis=-1)
        projected = self.project(stacked, lengths=lengths, training=training)
        error = stacked - self.back_project(projected, lengths=lengths, training=training)
        return tf.concat([projected, self.project_error(error, lengths=lengths, training=training)], axis=-1)
