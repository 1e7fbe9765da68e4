from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from gcnma.frames import Frames, frames_for
from gcnma.layers.dgcb import DGCB, as_dilations
from gcnma.layers.masked_multi_head_attention import MaskedMultiHeadAttention
from gcnma.layers.point_attention import PointAttention
from pointcore.backend import keras, register
from pointcore.layers.base import Layer, channels_of, sublayer
from pointcore.messages.errors import InputError


@register
class FEM(Layer):
    """The feature extraction module: a `DGCB`, then masked attention added to it (section 3.2).

    Args:
        k, dilations, channel_attention: As for `DGCB`.
        multi_head_attention: False leaves the attention out (Table 4).
        num_heads, key_dim, mask_width, renormalize: As for `MaskedMultiHeadAttention`.
        layer_norm: Normalises the block's output. A departure from the paper.
        point_values: Above 0, the attention is a `PointAttention`, which always renormalises. A departure.

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k × max(dilations))` indices, nearest first.
        attention_mask: `(batch, points, points)` booleans that take the band's place.
        lengths: `(batch,)` real rows of a padded batch.
        points, frames, nearest: With `point_values`, as for `PointAttention`.

    Returns:
        `(batch, points, channels)`.

    >>> features = tf.random.normal((2, 64, 48))
    >>> FEM(mask_width=8)(features, KNN(16)(features)).shape
    TensorShape([2, 64, 48])
    """

    def __init__(
        self,
        k: int | None = None,
        dilations: Sequence[int] = (1, 2),
        channel_attention: bool = True,
        multi_head_attention: bool = True,
        num_heads: int = 4,
        key_dim: int | None = None,
        mask_width: int | None = 64,
        renormalize: bool = False,
        layer_norm: bool = False,
        point_values: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "autocast": False})  # `points` stay in full precision.
        self.k = k
        self.dilations = as_dilations(dilations)
        self.channel_attention = channel_attention
        self.multi_head_attention = multi_head_attention
        self.num_heads = num_heads
        self.key_dim = key_dim
        self.mask_width = mask_width
        self.renormalize = renormalize
        self.layer_norm = layer_norm
        self.point_values = point_values

    def build(self, input_shape: Any) -> None:
        channels = channels_of(input_shape)
        self.block = sublayer(
            self, DGCB, channels, self.k, self.dilations, self.channel_attention, name="block"
        )
        if self.layer_norm:
            self.norm = sublayer(self, keras.layers.LayerNormalization, channels, epsilon=1e-6, name="norm")
        if self.multi_head_attention:
            settings = {name: getattr(self, name) for name in MaskedMultiHeadAttention.argument_names()}
            settings |= {"point_values": self.point_values, "renormalize": True} if self.point_values else {}
            kind = PointAttention if self.point_values else MaskedMultiHeadAttention
            self.attention = sublayer(self, kind, channels, name="attention", **settings)

    def call(
        self,
        features: tf.Tensor,
        neighbours: tf.Tensor,
        attention_mask: tf.Tensor | None = None,
        lengths: tf.Tensor | None = None,
        frames: Frames | None = None,
        nearest: tf.Tensor | None = None,
        points: tf.Tensor | None = None,
    ) -> tf.Tensor:
        geometry = {}
        if self.multi_head_attention and self.point_values:
            frames = frames or frames_for(features if points is None else points, neighbours, lengths)
            geometry = {"neighbours": neighbours, "frames": frames, "nearest": nearest}
        elif points is not None or nearest is not None:
            raise InputError("`points` and `nearest` need `point_values` and `multi_head_attention`.")
        features = self.block(tf.cast(features, self.compute_dtype), neighbours, lengths=lengths)
        if self.layer_norm:
            features = self.norm(features)
        if self.multi_head_attention:
            features += self.attention(features, attention_mask=attention_mask, lengths=lengths, **geometry)
        return features
