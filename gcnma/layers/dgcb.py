from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from gcnma.layers.channel_attention import ChannelAttention
from gcnma.layers.dilated_graph_conv import DilatedGraphConv
from pointcore.backend import register
from pointcore.layers.base import Layer, channels_of, dense, sublayer
from pointcore.messages.errors import InputError, whole_number
from pointcore.ops.padding import max_over_points
from pointcore.ops.tensors import as_neighbours
from pointcore.ops.xla import materialised


def as_dilations(dilations: Sequence[int]) -> tuple[int, ...]:
    if not dilations:
        raise InputError("`dilations` is empty.")
    return tuple(whole_number("dilations", dilation) for dilation in dilations)


@register
class DGCB(Layer):
    """The dilated graph convolution block (section 3.2.1, Figure 3).

    `y = x + ChannelAttention(DilatedGraphConv₁(b) ‖ DilatedGraphConv₂(b) ‖ GlobalMax(b))`, where `b` is
    a 1×1 convolution of `x`. The branches share the input's width: 64 each at the paper's 192.

    Args:
        k: Neighbours of each branch. None takes as many as the largest dilation can.
        dilations: One graph branch for each.
        channel_attention: False leaves it out (Tables 3 and 4).

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k × max(dilations))` indices, nearest first.
        lengths: `(batch,)` real rows of a padded batch.

    Returns:
        `(batch, points, channels)`.

    >>> features = tf.random.normal((2, 64, 48))
    >>> DGCB()(features, KNN(16)(features)).shape
    TensorShape([2, 64, 48])
    """

    def __init__(
        self,
        k: int | None = None,
        dilations: Sequence[int] = (1, 2),
        channel_attention: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.k = None if k is None else whole_number("k", k)
        self.dilations = as_dilations(dilations)
        self.channel_attention = channel_attention

    def build(self, input_shape: Any) -> None:
        channels = whole_number("channels", channels_of(input_shape), len(self.dilations) + 1)
        width = channels // (len(self.dilations) + 1)
        narrow = channels - width * len(self.dilations)
        self.bottleneck = dense(self, channels, narrow, activation="relu", name="bottleneck")
        self.branches = [
            sublayer(self, DilatedGraphConv, narrow, width, dilation, self.k, name=f"branch_{number}")
            for number, dilation in enumerate(self.dilations)
        ]
        if self.channel_attention:
            self.gate = sublayer(self, ChannelAttention, channels, name="gate")

    def call(self, features: tf.Tensor, neighbours: tf.Tensor, lengths: tf.Tensor | None = None) -> tf.Tensor:
        neighbours = as_neighbours(neighbours, features)
        k = self.k or -(-neighbours.shape[2] // max(self.dilations))
        narrow = materialised(self.bottleneck(features))
        local = [branch(narrow, neighbours[..., : k * branch.dilation]) for branch in self.branches]
        overall = tf.zeros_like(narrow) + materialised(max_over_points(narrow, lengths))[:, None]
        merged = tf.concat([*local, overall], axis=-1)
        return features + (self.gate(merged, lengths=lengths) if self.channel_attention else merged)
