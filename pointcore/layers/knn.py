from typing import Any

import tensorflow as tf

from pointcore.backend import register
from pointcore.layers.base import Layer
from pointcore.messages.errors import whole_number
from pointcore.ops.neighbours import knn


@register
class KNN(Layer):
    """Finds each point's `k` nearest points, itself first. One graph can serve many layers.

    The search stays in full precision under mixed precision.

    Args:
        k: Neighbours per point.
        dilation: Keeps every `dilation`-th of the `k × dilation` nearest.

    Call:
        points: `(batch, points, channels)` coordinates or features.
        lengths: `(batch,)` real rows of a padded batch.

    Returns:
        `(batch, points, k)` int32 indices, nearest first.

    >>> KNN(k=8)(tf.random.normal((2, 64, 3))).shape
    TensorShape([2, 64, 8])
    """

    def __init__(self, k: int = 20, dilation: int = 1, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.k = whole_number("k", k)
        self.dilation = whole_number("dilation", dilation)

    def call(self, points: tf.Tensor, lengths: tf.Tensor | None = None) -> tf.Tensor:
        return knn(points, self.k, dilation=self.dilation, lengths=lengths)
