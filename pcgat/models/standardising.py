"""Takes away a cloud's place and size, and perhaps its orientation, before a network reads it."""

import tensorflow as tf

from pointcore.ops.normals import principal_axes
from pointcore.ops.padding import fill_padding, max_over_points, mean_over_points


def standardise(
    cloud: tf.Tensor, lengths: tf.Tensor | None, align: bool, normals: bool
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the float32 coordinates, centred and at radius 1, and the other channels.

    Args:
        align: Also turns the cloud onto its principal axes.
        normals: The first three other channels are normals, which turn with it.
    """
    near = cloud[..., :3] - cloud[:, :1, :3]  # A float32 mean far from the origin is too coarse.
    points = fill_padding(near - mean_over_points(near, lengths)[:, None], lengths)
    radius = tf.sqrt(max_over_points(tf.reduce_sum(tf.square(points), -1, keepdims=True)))
    points = tf.cast(tf.math.divide_no_nan(points, radius[:, None]), tf.float32)
    extras = tf.cast(fill_padding(cloud[..., 3:], lengths), tf.float32)
    return _aligned(points, extras, normals) if align else (points, extras)


def _aligned(points: tf.Tensor, extras: tf.Tensor, normals: bool) -> tuple[tf.Tensor, tf.Tensor]:
    """Turns a cloud onto its principal axes, each pointing to its longer tail."""
    axes = tf.transpose(principal_axes(tf.transpose(tf.stop_gradient(points), [1, 2, 0])), [2, 0, 1])
    skew = tf.reduce_sum(tf.matmul(points, axes, transpose_b=True) ** 3, axis=1)
    turn = tf.linalg.matrix_transpose(tf.where(skew[..., None] < 0, -axes, axes))
    if normals:
        extras = tf.concat([extras[..., :3] @ turn, extras[..., 3:]], axis=-1)
    return points @ turn, extras
