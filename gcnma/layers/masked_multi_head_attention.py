from typing import Any

import tensorflow as tf

from gcnma.masks import band_mask
from pointcore.backend import register
from pointcore.layers.base import Layer, channels_of, dense
from pointcore.messages.errors import whole_number
from pointcore.ops.padding import fill_padding, real_rows
from pointcore.ops.tensors import size


@register
class MaskedMultiHeadAttention(Layer):
    """Self-attention with `head = (softmax(Q·Kᵀ / √d) ∘ M)·V`, and the heads projected (Eqs 1–2).

    As printed, the mask `M` comes after the softmax, so a row's weights sum to less than 1.

    Args:
        num_heads: Number of heads.
        key_dim: Width `d` of a head. None divides the input's channels among the heads.
        mask_width: `M` keeps this many diagonals on each side of the main one. None keeps all.
        renormalize: Masks before the softmax, so that rows sum to 1. A departure from the paper.

    Call:
        features: `(batch, points, channels)`.
        attention_mask: `(batch, points, points)` booleans that take the band's place.
        lengths: `(batch,)` real rows of a padded batch.
        return_weights: Also returns the `(batch, heads, points, points)` masked weights.

    Returns:
        `(batch, points, channels)`.

    >>> MaskedMultiHeadAttention(mask_width=8)(tf.random.normal((2, 64, 32))).shape
    TensorShape([2, 64, 32])
    """

    def __init__(
        self,
        num_heads: int = 4,
        key_dim: int | None = None,
        mask_width: int | None = 64,
        renormalize: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_heads = whole_number("num_heads", num_heads)
        self.key_dim = None if key_dim is None else whole_number("key_dim", key_dim)
        self.mask_width = None if mask_width is None else whole_number("mask_width", mask_width, 0)
        self.renormalize = renormalize

    def build(self, input_shape: Any) -> None:
        channels = channels_of(input_shape)
        self.head_width = self.key_dim or max(channels // self.num_heads, 1)
        width = self.num_heads * self.head_width
        self.query = dense(self, channels, width, use_bias=False, name="query")
        self.key = dense(self, channels, width, use_bias=False, name="key")
        self.value = dense(self, channels, width, use_bias=False, name="value")
        self.project = dense(self, width, channels, use_bias=False, name="project")

    def call(
        self,
        features: tf.Tensor,
        attention_mask: tf.Tensor | None = None,
        lengths: tf.Tensor | None = None,
        return_weights: bool = False,
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        features = fill_padding(features, lengths)
        weights = self.weigh(
            tf.matmul(*self.queries_and_keys(features), transpose_b=True), attention_mask, lengths
        )
        attended = self.project(self.joined(tf.matmul(weights, self.by_head(self.value(features)))))
        return (attended, weights) if return_weights else attended

    def queries_and_keys(self, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return self.by_head(self.query(features) * self.head_width**-0.5), self.by_head(self.key(features))

    def weigh(self, logits: tf.Tensor, mask: tf.Tensor | None, lengths: tf.Tensor | None) -> tf.Tensor:
        """Returns the masked weights for `(batch, heads, points, points)` logits."""
        if mask is None and self.mask_width is not None:
            mask = band_mask(tf.range(size(logits, 2))[None], self.mask_width)
        kept = None if mask is None else tf.cast(mask, tf.bool)[:, None]
        excluded = tf.constant(logits.dtype.min / 2, logits.dtype)
        if lengths is not None:
            logits = tf.where(real_rows(logits[:, 0], lengths)[:, None, None], logits, excluded)
        if kept is not None and self.renormalize:
            logits = tf.where(kept, logits, excluded)
        weights = tf.nn.softmax(logits)
        return weights if kept is None or self.renormalize else weights * tf.cast(kept, weights.dtype)

    def by_head(self, values: tf.Tensor) -> tf.Tensor:
        shape = [size(values, 0), size(values, 1), self.num_heads, values.shape[2] // self.num_heads]
        return tf.transpose(tf.reshape(values, shape), [0, 2, 1, 3])

    def joined(self, heads: tf.Tensor) -> tf.Tensor:
        shape = [size(heads, 0), size(heads, 2), self.num_heads * heads.shape[3]]
        return tf.reshape(tf.transpose(heads, [0, 2, 1, 3]), shape)
