from typing import Any

import tensorflow as tf

from pointcore.backend import register
from pointcore.layers.base import Layer
from pointcore.messages.errors import whole_number
from pointcore.ops.neighbours import gather
from pointcore.ops.sampling import farthest_point_sample
from pointcore.ops.tensors import as_cloud, as_features


@register
class FarthestPointSampling(Layer):
    """Keeps `count` evenly spread points, as PointNet++ does between its levels.

    Args:
        count: Points to keep, from each cloud's first.

    Call:
        points: `(batch, points, channels)`.
        features: `(batch, points, any)`, to keep the same rows of.
        lengths: `(batch,)` real rows of a padded batch. A cloud with too few repeats its first point.

    Returns:
        `(batch, count, channels)` points or, with `features`, those and `(batch, count, any)` features.

    >>> points, features = FarthestPointSampling(16)(tf.random.normal((2, 64, 3)), tf.zeros((2, 64, 8)))
    >>> points.shape, features.shape
    (TensorShape([2, 16, 3]), TensorShape([2, 16, 8]))
    """

    def __init__(self, count: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.count = whole_number("count", count)

    def call(
        self, points: tf.Tensor, features: tf.Tensor | None = None, lengths: tf.Tensor | None = None
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        points = as_cloud("points", points)
        rows = farthest_point_sample(points, self.count, lengths=lengths)
        kept = gather(points, rows)
        return kept if features is None else (kept, gather(as_features(features, points), rows))
