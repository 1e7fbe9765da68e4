"""Squared distances between pairs of points, summed one axis at a time so that XLA vectorises them."""

from collections.abc import Iterable

import tensorflow as tf

from pointcore.ops.xla import materialised


def squared_distances(queries: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
    """Returns the `(..., queries, points)` squared distances."""
    return summed_squares(
        [axis[..., :, None] for axis in tf.unstack(queries, axis=-1)],
        [materialised(axis)[..., None, :] for axis in tf.unstack(points, axis=-1)],
    )


def summed_squares(queries: Iterable[tf.Tensor], points: Iterable[tf.Tensor]) -> tf.Tensor:
    """Takes a tensor for each axis of both, in shapes that broadcast."""
    return tf.add_n([tf.math.squared_difference(*pair) for pair in zip(queries, points, strict=True)])
