from typing import Any

import tensorflow as tf

from pointcore.backend import register
from pointcore.layers.base import Layer
from pointcore.messages.errors import whole_number
from pointcore.ops.neighbours import are_fillers, gather, knn, weighted_sum
from pointcore.ops.tensors import as_cloud_pair, as_features

# Of the farthest neighbour's squared distance. It keeps the weight of a point at the query itself finite.
NEGLIGIBLE = 1e-10


@register
class FeatureInterpolation(Layer):
    """Carries features to other points: `y = Σ_j w_j·f_j / Σ_j w_j` over the `k` nearest, with `w = 1/d²`.

    This is PointNet++'s way back from a sparser level. The weights have no gradient.

    Args:
        k: Known points that each query reads.

    Call:
        features: `(batch, points, channels)`.
        points: `(batch, points, 3)`: where those are.
        queries: `(batch, queries, 3)`: where they are wanted.
        lengths: `(batch,)` real rows of `points`.

    Returns:
        `(batch, queries, channels)`.

    >>> sparse, dense = tf.random.normal((2, 16, 3)), tf.random.normal((2, 64, 3))
    >>> FeatureInterpolation()(tf.zeros((2, 16, 8)), sparse, dense).shape
    TensorShape([2, 64, 8])
    """

    def __init__(self, k: int = 3, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.k = whole_number("k", k)

    def call(
        self, features: tf.Tensor, points: tf.Tensor, queries: tf.Tensor, lengths: tf.Tensor | None = None
    ) -> tf.Tensor:
        points, queries = as_cloud_pair(("points", "queries"), points, queries)
        features = tf.cast(as_features(features, points), self.compute_dtype)
        nearest = knn(points, self.k, queries, lengths=lengths)
        squares = tf.stop_gradient(
            tf.reduce_sum(tf.square(gather(points, nearest) - queries[:, :, None]), -1)
        )
        weights = 1 / (tf.math.divide_no_nan(squares, tf.reduce_max(squares, -1, True)) + NEGLIGIBLE)
        weights *= tf.cast(~are_fillers(nearest), weights.dtype)
        weights /= tf.reduce_sum(weights, axis=-1, keepdims=True)
        return weighted_sum(tf.cast(weights, features.dtype), gather(features, nearest))
