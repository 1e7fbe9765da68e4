from typing import Any

import tensorflow as tf

from gcnma.frames import Frames, frames_for
from gcnma.layers.masked_multi_head_attention import MaskedMultiHeadAttention
from pointcore.backend import register
from pointcore.layers.base import channels_of, dense
from pointcore.messages.errors import InputError, whole_number
from pointcore.ops.layout import points_first, points_last
from pointcore.ops.neighbours import are_fillers, weighted_sum
from pointcore.ops.padding import fill_padding
from pointcore.ops.pairs import squared_distances
from pointcore.ops.tensors import size
from pointcore.ops.xla import materialised

# XLA copies rows several times faster if they fill whole vectors.
LANES = 8


@register
class PointAttention(MaskedMultiHeadAttention):
    """Masked attention that also passes places between the points' frames. Not in the paper.

    A head's weights are `α_ij = softmax_j(q_i·k_j / √d − softplus(s_i + 1)·|p_i − p_j|² / r_i²)`, where `r_i`
    is the size of point i's neighbourhood. Features in one point's frame mean little in another's. So each
    point also offers a few places `o_j` in space, and `y_i = W·Σ_j α_ij·v_j + W′·(Σ_j α_ij·o_j in frame i)`,
    as in AlphaFold's invariant point attention.

    Args:
        point_values: Places that each head offers.
        num_heads, key_dim, mask_width: As for `MaskedMultiHeadAttention`.
        renormalize: Must be true: the mask comes before the softmax.

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k)` indices, whose principal axes are each point's frame.
        points: `(batch, points, 3)` coordinates. By default, the first three channels of `features`.
        attention_mask, lengths: As for `MaskedMultiHeadAttention`.
        frames: Takes the place of `points`, so that several layers can share one `local_frames`.
        nearest: The leading columns of `neighbours`. Each point then attends to these, and no mask is read.

    Returns:
        `(batch, points, channels)`.

    >>> points = tf.random.normal((2, 64, 3))
    >>> PointAttention(2)(tf.random.normal((2, 64, 32)), KNN(8)(points), points=points).shape
    TensorShape([2, 64, 32])
    """

    def __init__(
        self,
        point_values: int,
        num_heads: int = 4,
        key_dim: int | None = None,
        mask_width: int | None = 64,
        renormalize: bool = True,
        **kwargs: Any,
    ) -> None:
        if not renormalize:
            raise InputError(
                "`renormalize` must be true, since a mean of places needs weights that sum to 1."
            )
        super().__init__(num_heads, key_dim, mask_width, renormalize, **{**kwargs, "autocast": False})
        self.point_values = whole_number("point_values", point_values)

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        channels, width = channels_of(input_shape), 3 * self.num_heads * self.point_values
        self.offer = dense(self, channels, width, use_bias=False, name="offer")
        self.focus = dense(self, channels, self.num_heads, use_bias=False, name="focus")
        self.read = dense(self, width, channels, use_bias=False, name="read")

    def call(  # type: ignore[override]
        self,
        features: tf.Tensor,
        neighbours: tf.Tensor,
        points: tf.Tensor | None = None,
        attention_mask: tf.Tensor | None = None,
        lengths: tf.Tensor | None = None,
        frames: Frames | None = None,
        nearest: tf.Tensor | None = None,
    ) -> tf.Tensor:
        features = fill_padding(features, lengths)
        frames = frames or frames_for(features if points is None else points, neighbours, lengths)
        features = tf.cast(features, self.compute_dtype)
        batch, count, places = size(features, 0), size(features, 1), self.num_heads * self.point_values
        origins = points_last(frames.origins)
        focus = tf.nn.softplus(tf.cast(self.focus(features), tf.float32) + 1)
        focus = self.by_head(focus * points_first(tf.square(frames.per_radius)[None], features))
        offered = points_last(tf.reshape(self.offer(features), [batch, count, places, 3]))
        offered = points_first(origins + frames.write(offered), features)
        parts = (tf.cast(self.value(features), tf.float32), tf.reshape(offered, [batch, count, 3 * places]))
        values = tf.concat([self.by_head(part) for part in parts], axis=-1)

        query, key = self.queries_and_keys(features)
        if nearest is not None:
            means = _among_nearest(query, key, values, focus, frames, nearest)
        else:
            gaps = squared_distances(*[tf.stop_gradient(frames.origins)] * 2)[:, None]
            logits = tf.cast(tf.matmul(query, key, transpose_b=True), tf.float32) - focus * gaps
            means = self.weigh(logits, attention_mask, lengths) @ values

        heads, places_seen = map(self.joined, tf.split(means, [self.head_width, 3 * self.point_values], -1))
        seen = frames.read(points_last(tf.reshape(places_seen, [batch, count, places, 3])) - origins)
        return self.project(heads) + self.read(points_first(tf.reshape(seen, [3 * places, -1]), features))


def _among_nearest(
    query: tf.Tensor, key: tf.Tensor, values: tf.Tensor, focus: tf.Tensor, frames: Frames, nearest: tf.Tensor
) -> tf.Tensor:
    """Attends to the listed points alone, so that the work grows with the points and not their square."""
    rows = tf.tile(nearest[:, None], [1, query.shape[1], 1, 1])
    logits = tf.matmul(query[..., None, :], tf.gather(key, rows, batch_dims=2), transpose_b=True)
    gaps = frames.gaps[..., : nearest.shape[2]]
    logits = tf.cast(logits[..., 0, :], tf.float32) - focus * gaps[:, None]
    weights = tf.nn.softmax(tf.where(are_fillers(nearest)[:, None], float(tf.float32.min) / 2, logits))
    width = values.shape[3]
    padded = materialised(tf.pad(values, [[0, 0]] * 3 + [[0, -width % LANES]]))
    return weighted_sum(weights, tf.gather(padded, rows, batch_dims=2))[..., :width]
