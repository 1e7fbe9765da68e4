from typing import Any

import numpy as np
import tensorflow as tf

from pcgat.layers.pairs import by_blocks
from pcgat.layers.projection import Projection
from pcgat.layers.revision import Revised
from pcgat.settings import REVISION, RevisionSettings
from pointcore.backend import keras, register
from pointcore.layers.base import Layer, channels_of, sublayer
from pointcore.messages.errors import whole_number
from pointcore.ops.neighbours import neighbour_max
from pointcore.ops.padding import fill_padding, real_rows
from pointcore.ops.recompute import recomputed_map
from pointcore.ops.tensors import as_cloud, as_neighbours
from pointcore.ops.xla import materialised

# The heads start by preferring points that are near along all three axes, and along each alone.
FIRST_KERNEL = -np.array([[1, 1, 1], [2, 0, 0], [0, 2, 0], [0, 0, 2]])
FIRST_BIAS = -0.7 * FIRST_KERNEL.sum(axis=1)
# `N·D′` stays near 1, so without this factor no weight of a usual size could tell near from far.
SHARPNESS = 8


@register
class GAFM(Revised, Layer):
    """The global attention feature module (Eqs 3.1–3.4).

    `D′ = softmax_j |p_i − p_j|` along each axis, and `G_ij = sigmoid(8·(W·N·D′_ij + b))` for each of four
    heads, scaled so that each row adds up to 1. Then `F_i = Σ_j G_ij·MLP(L_j) ‖ L_i`, where each head mixes
    a quarter of the channels, and `L` is the features' maximum over each neighbourhood.
    `D` is never held: the weights are computed a few rows at a time, and again for the gradient.

    Args:
        units: Width of the MLP.
        revision: 1 has one head, no factor of 8, and a mean over `j` in place of rows that add up to 1.

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k)` indices, as from `KNN`.
        points: `(batch, points, 3)` coordinates. By default, the first three channels of `features`.
        lengths: `(batch,)` real rows of a padded batch.
        return_weights: Also returns the `(batch, points, points)` weights `G`, averaged over the heads.

    Returns:
        `(batch, points, units + channels)`.

    >>> points = tf.random.normal((2, 64, 3))
    >>> GAFM(32)(points, KNN(8)(points)).shape
    TensorShape([2, 64, 35])
    """

    def __init__(self, units: int = 32, *, revision: int = REVISION, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})  # Distances stay in full precision.
        self.units = whole_number("units", units)
        self.keep(RevisionSettings, locals())

    def build(self, input_shape: Any) -> None:
        if self.revision == 1:
            self.kernel = self.add_weight(name="kernel", shape=(3,), initializer="glorot_uniform")
            self.bias = self.add_weight(name="bias", shape=(1,), initializer="zeros")
        else:
            self.kernel, self.bias = (
                self.add_weight(name=name, shape=first.shape, initializer=keras.initializers.Constant(first))
                for name, first in (("kernel", FIRST_KERNEL), ("bias", FIRST_BIAS))
            )
        self.mlp = sublayer(self, Projection, channels_of(input_shape), self.units, name="mlp")

    def call(
        self,
        features: tf.Tensor,
        neighbours: tf.Tensor,
        points: tf.Tensor | None = None,
        lengths: tf.Tensor | None = None,
        return_weights: bool = False,
        training: bool | None = None,
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        points = as_cloud("points", features[..., :3] if points is None else points, 3)
        points = tf.cast(fill_padding(points - tf.stop_gradient(points[:, :1]), lengths), tf.float32)
        real = tf.ones_like(points[..., 0], tf.int32) if lengths is None else real_rows(points, lengths)
        clouds = (points, tf.cast(real, tf.int32))
        factor = 1 if self.revision == 1 else SHARPNESS
        layer = [factor * tf.cast(weight, tf.float32) for weight in (self.kernel, self.bias)]

        features = tf.cast(fill_padding(features, lengths), self.compute_dtype)
        local = neighbour_max(features, as_neighbours(neighbours, features))
        values = tf.cast(
            fill_padding(self.mlp(local, lengths=lengths, training=training), lengths), tf.float32
        )
        context = tf.ensure_shape(recomputed_map(self._context, [values, *clouds], layer), values.shape)
        output = tf.concat([tf.cast(context, local.dtype), local], axis=-1)
        return (output, recomputed_map(self._mean_weights, clouds, layer)) if return_weights else output

    def _context(self, values: tf.Tensor, points: tf.Tensor, real: tf.Tensor, *layer: tf.Tensor) -> tf.Tensor:
        """Returns `Σ_j G_ij·values_j` for one cloud."""
        kept = tf.cast(real, values.dtype)[None]
        widths = [len(share) for share in np.array_split(range(self.units), layer[1].shape[0])]
        # This way round, the gradient transposes a small matrix and not the weights.
        shares = [tf.concat([share, kept], 0) for share in tf.split(tf.transpose(values), widths)]

        def mix(rows: tf.Tensor, points: tf.Tensor, real: tf.Tensor, *rest: tf.Tensor) -> tf.Tensor:
            heads = zip(_sigmoids(rows, points, real, *rest[:2]), rest[2:], strict=True)
            sums = [tf.matmul(weights, columns, transpose_b=True) for weights, columns in heads]
            return tf.concat([each[:, :-1] / self._divisor(each[:, -1:], real) for each in sums], axis=1)

        return by_blocks(mix, points, [points, real, *layer, *map(materialised, shares)])

    def _mean_weights(self, points: tf.Tensor, real: tf.Tensor, *layer: tf.Tensor) -> tf.Tensor:
        heads = tf.stack(_sigmoids(points, points, real, *layer))
        if self.revision > 1:
            heads *= tf.cast(real, heads.dtype)
            heads /= self._divisor(tf.reduce_sum(heads, -1, keepdims=True), real)
        return tf.reduce_mean(heads, axis=0)

    def _divisor(self, row_sums: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.reduce_sum(real), row_sums.dtype) if self.revision == 1 else row_sums + 1e-12


def _sigmoids(
    rows: tf.Tensor, points: tf.Tensor, real: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
) -> list[tf.Tensor]:
    """Returns each head's Eq 3.3 between some rows and all the points of one cloud."""
    kept = tf.cast(real, points.dtype)
    low, high = (tf.stop_gradient(reduce(points, axis=0)) for reduce in (tf.reduce_min, tf.reduce_max))
    # exp|x − y| is the larger of two products. Less the row's farthest distance, no factor exceeds 1.
    farthest = tf.stop_gradient(tf.maximum(rows - low, high - rows))
    row_factors = (tf.exp(rows - low - farthest), tf.exp(high - rows - farthest))
    point_factors = (tf.exp(low - points) * kept[:, None], tf.exp(points - high) * kept[:, None])
    kernel, logits = tf.reshape(kernel, [-1, 3]), tf.unstack(bias)
    for axis in range(3):
        above, below = (
            r[:, axis, None] * p[:, axis] for r, p in zip(row_factors, point_factors, strict=True)
        )
        grown = tf.maximum(above, below)
        scale = tf.reduce_sum(kept) / tf.reduce_sum(grown, 1, keepdims=True)
        logits = [each + grown * (kernel[head, axis] * scale) for head, each in enumerate(logits)]
    return [tf.sigmoid(each) for each in logits]
