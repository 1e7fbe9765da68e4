from typing import Any

import tensorflow as tf

from pointcore.backend import register
from pointcore.layers.base import Layer
from pointcore.messages.errors import whole_number, within
from pointcore.ops.neighbours import radius_search


@register
class RadiusSearch(Layer):
    """Finds up to `k` points within a radius of each query. Graph layers take the result as `KNN`'s.

    Args:
        radius: In the points' unit.
        k: The most neighbours. The nearest point fills the places that are left, even if it is too far.

    Call:
        points: `(batch, points, channels)`.
        queries: `(batch, queries, channels)`. By default, the points themselves.
        lengths: `(batch,)` real rows of `points`.

    Returns:
        `(batch, queries, k)` int32 indices, nearest first.

    >>> RadiusSearch(0.5, k=8)(tf.random.normal((2, 64, 3))).shape
    TensorShape([2, 64, 8])
    """

    def __init__(self, radius: float, k: int = 20, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.radius = within("radius", radius, 0)
        self.k = whole_number("k", k)

    def call(
        self, points: tf.Tensor, queries: tf.Tensor | None = None, lengths: tf.Tensor | None = None
    ) -> tf.Tensor:
        return radius_search(points, self.radius, self.k, queries, lengths=lengths)
