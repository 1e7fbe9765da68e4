"""Each point's own coordinate system, in which the model may read and write offsets."""

from dataclasses import dataclass

import tensorflow as tf

from pointcore.ops.neighbours import gather
from pointcore.ops.normals import principal_axes
from pointcore.ops.tensors import size

EDGE_CHANNELS = 7
# New points lie well inside the neighbourhood; this brings the network's outputs near 1.
REACH = 0.25
# Keeps rounding noise across a flat neighbourhood from being magnified into a shape.
THINNEST = 0.02


@dataclass
class Frames:
    """What each point sees of its neighbours, and how its answer maps back to the cloud.

    Attributes:
        edges: `(batch, points, k, EDGE_CHANNELS)`: each offset over the neighbourhood's radius, the
            same over its extent along each axis, and its length.
        basis: `(batch, points, 3, 3)`: the axes as rows, each as long as that extent. So a flat
            neighbourhood gets new points in its plane alone, and a straight one on its line.
    """

    edges: tf.Tensor
    basis: tf.Tensor

    def place(self, points: tf.Tensor, offsets: tf.Tensor, ratio: int) -> tf.Tensor:
        """Adds `(batch, ratio × points, 3)` local offsets to their parents."""
        batch, count = size(points, 0), size(points, 1)
        moves = tf.reshape(offsets * REACH, [batch, count, ratio, 3, 1]) * self.basis[:, :, None]
        return tf.reshape(points[:, :, None] + tf.reduce_sum(moves, axis=-2), [batch, count * ratio, 3])


def local_frames(points: tf.Tensor, neighbours: tf.Tensor, rotate: bool) -> Frames:
    """Measures each neighbourhood, along its principal axes if `rotate` and the cloud's own if not."""
    offsets = gather(points, neighbours) - points[:, :, None]
    axes = tf.eye(3, dtype=points.dtype)[None, None]
    if rotate:
        axes = principal_axes(tf.stop_gradient(offsets))
        # An eigenvector has no sign of its own: point each axis to where the neighbours lie.
        lean = tf.reduce_sum(axes * tf.reduce_sum(offsets, axis=2, keepdims=True), axis=-1, keepdims=True)
        axes = tf.where(lean < 0, -axes, axes)
        offsets = tf.reduce_sum(offsets[..., None, :] * axes[:, :, None], axis=-1)
    # The frame is a unit of measure, and has no gradient.
    variance = tf.stop_gradient(tf.reduce_mean(tf.square(offsets), axis=2, keepdims=True))
    extent, radius = tf.sqrt(variance), tf.sqrt(tf.reduce_sum(variance, axis=-1, keepdims=True))
    scaled = tf.math.divide_no_nan(offsets, radius)
    whitened = tf.math.divide_no_nan(offsets, extent + THINNEST * radius)
    length = tf.norm(tf.stop_gradient(scaled), axis=-1, keepdims=True)
    return Frames(tf.concat([scaled, whitened, length], axis=-1), axes * tf.linalg.matrix_transpose(extent))
