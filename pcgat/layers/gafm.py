from typing import Any

import tensorflow as tf

from pcgat.layers.projection import Projection
from pointcore.backend import register
from pointcore.layers.base import Layer, channels_of, sublayer
from pointcore.messages.errors import whole_number
from pointcore.ops.neighbours import neighbour_max
from pointcore.ops.padding import fill_padding, real_rows
from pointcore.ops.recompute import recomputed_map
from pointcore.ops.tensors import as_cloud, as_neighbours, size
from pointcore.ops.xla import materialised

# Rows of one cloud's weights that exist at a time.
BLOCK_ROWS = 128


@register
class GAFM(Layer):
    """The global attention feature module (Eqs 3.1–3.4).

    `D′ = softmax_j |p_i − p_j|` along each axis, `G_ij = sigmoid(W·N·D′_ij + b)`, and
    `F_i = mean_j G_ij·MLP(L_j) ‖ L_i`, where `L` is the features' maximum over each neighbourhood.
    `D` is never held: the weights are computed a few rows at a time, and again for the gradient.

    Args:
        units: Width of the MLP.

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k)` indices, as from `KNN`.
        points: `(batch, points, 3)` coordinates. By default, the first three channels of `features`.
        lengths: `(batch,)` real rows of a padded batch.
        return_weights: Also returns the `(batch, points, points)` weights `G`.

    Returns:
        `(batch, points, units + channels)`.

    >>> points = tf.random.normal((2, 64, 3))
    >>> GAFM(32)(points, KNN(8)(points)).shape
    TensorShape([2, 64, 35])
    """

    def __init__(self, units: int = 32, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})  # Distances stay in full precision.
        self.units = whole_number("units", units)

    def build(self, input_shape: Any) -> None:
        self.kernel = self.add_weight(name="kernel", shape=(3,), initializer="glorot_uniform")
        self.bias = self.add_weight(name="bias", shape=(1,), initializer="zeros")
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
        layer = [tf.cast(weight, tf.float32) for weight in (self.kernel, self.bias)]

        features = tf.cast(fill_padding(features, lengths), self.compute_dtype)
        local = neighbour_max(features, as_neighbours(neighbours, features))
        values = tf.cast(
            fill_padding(self.mlp(local, lengths=lengths, training=training), lengths), tf.float32
        )
        context = tf.ensure_shape(recomputed_map(_context, [values, *clouds], layer), values.shape)
        output = tf.concat([tf.cast(context, local.dtype), local], axis=-1)
        if return_weights:
            return output, recomputed_map(lambda own, *rest: _weights(own, own, *rest), clouds, layer)
        return output


def _context(values: tf.Tensor, points: tf.Tensor, real: tf.Tensor, *layer: tf.Tensor) -> tf.Tensor:
    """Returns `mean_j G_ij·values_j` for one cloud."""
    count = size(points, 0)
    blocks = tf.reshape(tf.pad(points, [[0, -count % BLOCK_ROWS], [0, 0]]), [-1, BLOCK_ROWS, 3])

    def mix(rows: tf.Tensor, columns: tf.Tensor, *rest: tf.Tensor) -> tf.Tensor:
        return tf.matmul(_weights(rows, *rest), columns, transpose_b=True)

    # This way round, the gradient transposes a small matrix and not the weights.
    sums = recomputed_map(mix, [blocks], [materialised(tf.transpose(values)), points, real, *layer])
    return tf.reshape(sums, [-1, values.shape[1]])[:count] / tf.cast(tf.reduce_sum(real), sums.dtype)


def _weights(
    rows: tf.Tensor, points: tf.Tensor, real: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
) -> tf.Tensor:
    """Returns `G` between some rows and all the points of one cloud, with no exponential for each pair."""
    kept = tf.cast(real, points.dtype)
    low, high = (tf.stop_gradient(reduce(points, axis=0)) for reduce in (tf.reduce_min, tf.reduce_max))
    # exp|x − y| is the larger of two products. Less the row's farthest distance, no factor exceeds 1.
    farthest = tf.stop_gradient(tf.maximum(rows - low, high - rows))
    row_factors = (tf.exp(rows - low - farthest), tf.exp(high - rows - farthest))
    point_factors = (tf.exp(low - points) * kept[:, None], tf.exp(points - high) * kept[:, None])
    logits = bias
    for axis in range(3):
        above, below = (
            r[:, axis, None] * p[:, axis] for r, p in zip(row_factors, point_factors, strict=True)
        )
        grown = tf.maximum(above, below)
        logits = logits + grown * (
            kernel[axis] * tf.reduce_sum(kept) / tf.reduce_sum(grown, 1, keepdims=True)
        )
    return tf.sigmoid(logits)
