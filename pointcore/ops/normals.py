"""Principal axes of neighbourhoods, and the normals that they give."""

import tensorflow as tf

from pointcore.ops.eigenvectors import eigenvectors
from pointcore.ops.layout import points_first, points_last, summed_products
from pointcore.ops.neighbours import gather, knn
from pointcore.ops.padding import fill_padding
from pointcore.ops.tensors import TensorLike, as_cloud
from pointcore.ops.xla import materialised


def principal_axes(offsets: tf.Tensor) -> tf.Tensor:
    """Returns unit axes of `(k, 3, count)` points as the rows of `(3, 3, count)`, thinnest first."""
    centred = offsets - tf.reduce_mean(offsets, axis=0)
    largest = tf.stop_gradient(tf.reduce_max(abs(centred), axis=[0, 1]))
    centred = materialised(tf.math.divide_no_nan(centred, largest))
    return eigenvectors(summed_products(centred[:, :, None], centred[:, None]))


def estimate_normals(points: TensorLike, k: int = 12, *, lengths: TensorLike | None = None) -> tf.Tensor:
    """Returns `(batch, points, 3)` unit normals, of either sign, fitted to each point's `k` nearest."""
    points = fill_padding(as_cloud("points", points, 3), lengths)
    neighbours = knn(points, min(k, points.shape[1] or k), lengths=lengths)
    offsets = points_last(gather(points, neighbours) - points[:, :, None])
    return points_first(principal_axes(offsets)[0], points)
