"""Each point's own coordinate system, in which the model may read and write offsets."""

from dataclasses import dataclass

import tensorflow as tf

from pointcore.ops.neighbours import gather
from pointcore.ops.normals import principal_axes
from pointcore.ops.padding import fill_padding
from pointcore.ops.tensors import as_cloud, as_neighbours

EDGE_CHANNELS = 7
# New points lie well inside the neighbourhood; this brings the network's outputs near 1.
OFFSET_SCALE = 0.25
# Keeps rounding noise across a flat neighbourhood from being magnified into a shape.
THINNEST = 0.02
# A far or sparse neighbour must not give a layer numbers unlike any that it was trained on.
LARGEST = 8.0


@dataclass
class Frames:
    """Offsets are `(batch, points, any, 3)` float32, each from its own point.

    Attributes:
        origins: `(batch, points, 3)`, from the cloud's first point.
        axes: `(batch, points, 3, 3)` unit rows.
        extent: `(batch, points, 1, 3)`: the neighbourhood's size along each axis.
        radius: `(batch, points, 1, 1)`: its size in all.
        offsets: To the neighbours, in the cloud's axes.
    """

    origins: tf.Tensor
    axes: tf.Tensor
    extent: tf.Tensor
    radius: tf.Tensor
    offsets: tf.Tensor

    def edges(self, k: int) -> tf.Tensor:
        """Returns each neighbour's offset over the radius, the same over the extent, and its length."""
        scaled = tf.math.divide_no_nan(_along(self.offsets[:, :, :k], self.axes), self.radius)
        length = tf.norm(tf.stop_gradient(scaled), axis=-1, keepdims=True)
        return tf.concat([scaled, self.read(self.offsets[:, :, :k]), length], axis=-1)

    def read(self, offsets: tf.Tensor) -> tf.Tensor:
        """Takes offsets from the cloud's axes into the frame's, over the extent."""
        local = tf.math.divide_no_nan(_along(offsets, self.axes), self.extent + THINNEST * self.radius)
        return LARGEST * tf.tanh(local / LARGEST)

    def write(self, outputs: tf.Tensor) -> tf.Tensor:
        """Turns a layer's outputs into offsets. A flat neighbourhood gets them in its plane alone."""
        return _along(
            OFFSET_SCALE * tf.cast(outputs, tf.float32) * self.extent, tf.linalg.matrix_transpose(self.axes)
        )


def local_frames(points: tf.Tensor, neighbours: tf.Tensor, k: int, rotate: bool) -> Frames:
    """Measures each point's `k` nearest, along their principal axes if `rotate`, or else the cloud's."""
    offsets = tf.cast(gather(points, neighbours) - points[:, :, None], tf.float32)
    near = tf.stop_gradient(offsets[:, :, :k])  # The frame is a unit of measure, and has no gradient.
    axes = tf.eye(3)[None, None]
    if rotate:
        axes = principal_axes(near)
        # An eigenvector has no sign of its own: point each axis to where the neighbours lie.
        lean = tf.reduce_sum(axes * tf.reduce_sum(near, axis=2, keepdims=True), axis=-1, keepdims=True)
        axes = tf.where(lean < 0, -axes, axes)
    variance = tf.reduce_mean(tf.square(_along(near, axes)), axis=2, keepdims=True)
    radius = tf.sqrt(tf.reduce_sum(variance, axis=-1, keepdims=True))
    return Frames(tf.cast(points - points[:, :1], tf.float32), axes, tf.sqrt(variance), radius, offsets)


def frames_for(points: tf.Tensor, neighbours: tf.Tensor, lengths: tf.Tensor | None = None) -> Frames:
    """Returns frames for a layer that was given none, from three channels and all the neighbours."""
    points = fill_padding(as_cloud("points", points[..., :3], 3), lengths)
    neighbours = as_neighbours(neighbours, points)
    return local_frames(points, neighbours, neighbours.shape[2], rotate=True)


def _along(vectors: tf.Tensor, axes: tf.Tensor) -> tf.Tensor:
    return tf.add_n([vectors[..., n : n + 1] * axes[:, :, None, :, n] for n in range(3)])
