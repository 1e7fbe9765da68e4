from typing import Any

import tensorflow as tf

from gcnma.frames import Frames
from gcnma.layers.masked_multi_head_attention import MaskedMultiHeadAttention
from pointcore.errors import whole_number
from pointcore.layers.base import channels_of, dense
from pointcore.ops.padding import fill_padding
from pointcore.ops.search import squared_distances
from pointcore.ops.tensors import size


class PointAttention(MaskedMultiHeadAttention):
    """Masked attention that also passes places between the points' frames. Not in the paper.

    Features in one point's frame mean little in another's. So each head also offers a few points in
    space, and each reader gets their weighted mean in its own frame, as in AlphaFold's invariant point
    attention. Each reader also chooses how much to prefer near points.

    Args:
        point_values: Points that each head offers.
        kwargs: As for `MaskedMultiHeadAttention`. The mask always comes before the softmax.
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
    ) -> tf.Tensor:
        features = fill_padding(features, lengths)
        batch, count, places = size(features, 0), size(features, 1), self.num_heads * self.point_values
        origins = frames.origins[:, :, None]
        gaps = squared_distances(*[tf.stop_gradient(frames.origins)] * 2)[:, None]
        focus = tf.nn.softplus(tf.cast(self.focus(features), tf.float32) + 1)
        bias = -gaps * self.by_head(tf.math.divide_no_nan(focus, frames.radius[..., 0] ** 2))
        weights = self.weigh(features, attention_mask, lengths, bias)

        offered = origins + frames.write(tf.reshape(self.offer(features), [batch, count, places, 3]))
        values = (tf.cast(self.value(features), tf.float32), tf.reshape(offered, [batch, count, 3 * places]))
        means = tf.matmul(weights, tf.concat([self.by_head(each) for each in values], axis=-1))
        heads, points = (
            self.joined(each) for each in tf.split(means, [self.head_width, 3 * self.point_values], -1)
        )
        seen = frames.read(tf.reshape(points, [batch, count, places, 3]) - origins)
        return self.project(heads) + self.read(tf.reshape(seen, [batch, count, 3 * places]))
