from typing import Any

import tensorflow as tf

from pointcore.backend import register
from pointcore.backend.private import BatchNormalization
from pointcore.layers.base import Layer, dense, sublayer
from pointcore.ops.padding import fill_padding, real_rows

SLOPE = 0.2


def leaky_relu(values: tf.Tensor) -> tf.Tensor:
    return tf.nn.leaky_relu(values, SLOPE)


def batch_norm(parent: Any, channels: int, name: str = "norm") -> Any:
    # Keras's momentum of 0.99 leaves the statistics far behind the weights in a short run.
    options = {"momentum": 0.9, "epsilon": 1e-5, "synchronized": tf.distribute.has_strategy()}
    return sublayer(parent, BatchNormalization, channels, name=name, **options)


def normalise(norm: Any, features: tf.Tensor, lengths: tf.Tensor | None, training: bool | None) -> tf.Tensor:
    """Applies a batch normalisation whose statistics leave out the padding."""
    if lengths is None:
        return norm(features, training=training)
    return tf.identity(
        norm(fill_padding(features, lengths), training=training, mask=real_rows(features, lengths))
    )


@register
class Projection(Layer):
    """One layer of the paper's MLPs, on each point: linear map, batch normalisation, LeakyReLU."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, input_shape: Any) -> None:
        self.linear = dense(self, input_shape[-1], self.units, use_bias=False, name="linear")
        self.norm = batch_norm(self, self.units)

    def call(
        self,
        features: tf.Tensor,
        lengths: tf.Tensor | None = None,
        shift: tf.Tensor | None = None,
        training: bool | None = None,
    ) -> tf.Tensor:
        """`shift` is added to the linear map: a part of it that the caller can compute more cheaply."""
        mapped = self.linear(features) if shift is None else self.linear(features) + shift
        return leaky_relu(normalise(self.norm, mapped, lengths, training))
