from typing import Any

import tensorflow as tf

from gcnma.frames import Frames
from gcnma.layers.masked_multi_head_attention import MaskedMultiHeadAttention
from pointcore.errors import whole_number
from pointcore.layers.base import channels_of, dense
from pointcore.ops.neighbours import weighted_sum
from pointcore.ops.padding import fill_padding
from pointcore.ops.pairs import squared_distances
from pointcore.ops.tensors import size
from pointcore.ops.xla import materialised

# XLA copies rows several times faster if they fill whole vectors.
LANES = 8


class PointAttention(MaskedMultiHeadAttention):
    """Masked attention that also passes places between the points' frames. Not in the paper.

    Features in one point's frame mean little in another's. So each head also offers a few points in
    space, and each reader gets their weighted mean in its own frame, as in AlphaFold's invariant point
    attention. Each reader also chooses how much to prefer near points.

    Args:
        point_values: Points that each head offers.
        kwargs: As for `MaskedMultiHeadAttention`. The mask always comes before the softmax.

    Call:
        frames: The points' own, from `local_frames`.
        nearest: The leading columns of the neighbours that `frames` was made from. Each point then attends
            to these alone, and no mask is read.
    """

    def __init__(self, point_values: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"renormalize": True})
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
        frames: Frames,
        attention_mask: tf.Tensor | None = None,
        lengths: tf.Tensor | None = None,
        nearest: tf.Tensor | None = None,
    ) -> tf.Tensor:
        features = fill_padding(features, lengths)
        batch, count, places = size(features, 0), size(features, 1), self.num_heads * self.point_values
        origins = frames.origins[:, :, None]
        focus = tf.nn.softplus(tf.cast(self.focus(features), tf.float32) + 1)
        focus = self.by_head(tf.math.divide_no_nan(focus, frames.radius[..., 0] ** 2))
        offered = origins + frames.write(tf.reshape(self.offer(features), [batch, count, places, 3]))
        parts = (tf.cast(self.value(features), tf.float32), tf.reshape(offered, [batch, count, 3 * places]))
        values = tf.concat([self.by_head(part) for part in parts], axis=-1)

        query, key = self.queries_and_keys(features)
        if nearest is not None:
            means = _among_nearest(query, key, values, focus, frames, nearest)
        else:
            gaps = squared_distances(*[tf.stop_gradient(frames.origins)] * 2)[:, None]
            logits = tf.cast(tf.matmul(query, key, transpose_b=True), tf.float32) - focus * gaps
            means = self.weigh(logits, attention_mask, lengths) @ values

        heads, points = map(self.joined, tf.split(means, [self.head_width, 3 * self.point_values], -1))
        seen = frames.read(tf.reshape(points, [batch, count, places, 3]) - origins)
        return self.project(heads) + self.read(tf.reshape(seen, [batch, count, 3 * places]))


def _among_nearest(
    query: tf.Tensor, key: tf.Tensor, values: tf.Tensor, focus: tf.Tensor, frames: Frames, nearest: tf.Tensor
) -> tf.Tensor:
    """Attends to the listed points alone, so that the work grows with the points and not their square."""
    rows = tf.tile(nearest[:, None], [1, query.shape[1], 1, 1])
    logits = tf.matmul(query[..., None, :], tf.gather(key, rows, batch_dims=2), transpose_b=True)
    gaps = tf.reduce_sum(tf.square(tf.stop_gradient(frames.offsets[:, :, : nearest.shape[2]])), axis=-1)
    logits = tf.cast(logits[..., 0, :], tf.float32) - focus * gaps[:, None]
    # A cloud with too few points fills the list with the point itself.
    is_filler = (nearest == nearest[..., :1]) & (tf.range(nearest.shape[2]) > 0)
    weights = tf.nn.softmax(tf.where(is_filler[:, None], tf.float32.min / 2, logits))
    width = values.shape[3]
    padded = materialised(tf.pad(values, [[0, 0]] * 3 + [[0, -width % LANES]]))
    return weighted_sum(weights, tf.gather(padded, rows, batch_dims=2))[..., :width]
