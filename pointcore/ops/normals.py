"""Principal axes of neighbourhoods, and the normals that they give."""

import tensorflow as tf

from pointcore.ops.neighbours import gather, knn
from pointcore.ops.padding import fill_padding
from pointcore.ops.tensors import TensorLike, as_cloud


def principal_axes(offsets: tf.Tensor) -> tf.Tensor:
    """Returns unit axes of `(..., k, 3)` points as the rows of `(..., 3, 3)`, from thinnest to longest."""
    centred = offsets - tf.reduce_mean(offsets, axis=-2, keepdims=True)
    centred = tf.math.divide_no_nan(centred, tf.stop_gradient(tf.reduce_max(abs(centred), [-2, -1], True)))
    scatter = tf.reduce_sum(centred[..., :, None] * centred[..., None, :], axis=-3)
    # TensorFlow's solver aborts on NaN, which the caller's other results will show anyway.
    scatter = tf.where(tf.math.is_finite(scatter), scatter, tf.zeros_like(scatter))
    return tf.linalg.matrix_transpose(tf.linalg.eigh(scatter)[1])


def estimate_normals(points: TensorLike, k: int = 12, *, lengths: TensorLike | None = None) -> tf.Tensor:
    """Returns `(batch, points, 3)` unit normals, of either sign, fitted to each point's `k` nearest."""
    points = fill_padding(as_cloud("points", points, 3), lengths)
    neighbours = knn(points, min(k, points.shape[1] or k), lengths=lengths)
    return principal_axes(gather(points, neighbours) - points[:, :, None])[..., 0, :]
