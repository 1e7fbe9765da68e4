"""Each point's own coordinate system, in which the model may read and write offsets."""

import functools
from dataclasses import dataclass

import tensorflow as tf

from pointcore.ops.layout import points_first, points_last
from pointcore.ops.neighbours import gather
from pointcore.ops.normals import principal_axes
from pointcore.ops.padding import fill_padding
from pointcore.ops.tensors import as_cloud, as_neighbours
from pointcore.ops.xla import materialised

EDGE_CHANNELS = 7
# New points lie well inside the neighbourhood; this brings the network's outputs near 1.
OFFSET_SCALE = 0.25
# Keeps rounding noise across a flat neighbourhood from being magnified into a shape.
THINNEST = 0.02
# A far or sparse neighbour must not give a layer numbers unlike any that it was trained on.
LARGEST = 8.0


@dataclass
class Frames:
    """Its tensors have the points last, as from `points_last`. Offsets are `(any, 3, count)` float32.

    Attributes:
        origins: `(batch, points, 3)`, from the cloud's first point.
        axes: `(3, 3, count)` unit rows.
        extent: `(3, count)`: the neighbourhood's size along each axis.
        radius: `(count,)`: its size in all.
        offsets: From each point to its neighbours, in the cloud's axes.
    """

    origins: tf.Tensor
    axes: tf.Tensor
    extent: tf.Tensor
    radius: tf.Tensor
    offsets: tf.Tensor

    @functools.cached_property
    def per_radius(self) -> tf.Tensor:
        return materialised(tf.math.reciprocal_no_nan(self.radius))

    @functools.cached_property
    def gaps(self) -> tf.Tensor:
        """`(batch, points, neighbours)` squared distances to the neighbours."""
        squares = tf.square(tf.stop_gradient(self.offsets))
        return points_first(tf.add_n(tf.unstack(squares, axis=1)), self.origins)

    @functools.cached_property
    def _reading(self) -> tf.Tensor:
        scales = tf.math.reciprocal_no_nan(LARGEST * (self.extent + THINNEST * self.radius))
        return materialised(self.axes * scales[:, None])

    @functools.cached_property
    def _writing(self) -> tf.Tensor:
        return materialised(tf.transpose(self.axes * (OFFSET_SCALE * self.extent[:, None]), [1, 0, 2]))

    def edges(self, k: int) -> tf.Tensor:
        """Returns `(batch, points, k, 7)`: offsets over the radius, over the extent, and their length."""
        scaled = _along(self.offsets[:k], self.axes) * self.per_radius
        length = tf.sqrt(tf.add_n(tf.unstack(tf.square(tf.stop_gradient(scaled)), axis=1)))[:, None]
        parts = [materialised(part) for part in (scaled, self.read(self.offsets[:k]), length)]
        return points_first(tf.concat(parts, axis=1), self.origins)

    def read(self, offsets: tf.Tensor) -> tf.Tensor:
        """Takes offsets from the cloud's axes into the frame's, over the extent."""
        return LARGEST * tf.tanh(_along(offsets, self._reading))

    def write(self, outputs: tf.Tensor) -> tf.Tensor:
        """Turns a layer's outputs into offsets. A flat neighbourhood gets them in its plane alone."""
        return _along(tf.cast(outputs, tf.float32), self._writing)


def local_frames(points: tf.Tensor, neighbours: tf.Tensor, k: int, rotate: bool) -> Frames:
    """Measures each point's `k` nearest, along their principal axes if `rotate`, or else the cloud's."""
    offsets = points_last(gather(points, neighbours)) - points_last(points)
    offsets = materialised(tf.cast(offsets, tf.float32))
    near = tf.stop_gradient(offsets[:k])  # The frame is a unit of measure, and has no gradient.
    axes = tf.eye(3)[..., None]
    if rotate:
        axes = principal_axes(near)
        # An eigenvector has no sign of its own: point each axis to where the neighbours lie.
        lean = _along(tf.reduce_sum(near, axis=0, keepdims=True), axes)[0]
        axes = materialised(tf.where(lean[:, None] < 0, -axes, axes))
    variance = tf.reduce_mean(materialised(tf.square(_along(near, axes))), axis=0)
    radius = tf.sqrt(tf.reduce_sum(variance, axis=0))
    return Frames(tf.cast(points - points[:, :1], tf.float32), axes, tf.sqrt(variance), radius, offsets)


def frames_for(points: tf.Tensor, neighbours: tf.Tensor, lengths: tf.Tensor | None = None) -> Frames:
    """Returns frames for a layer that was given none, from three channels and all the neighbours."""
    points = fill_padding(as_cloud("points", points[..., :3], 3), lengths)
    neighbours = as_neighbours(neighbours, points)
    return local_frames(points, neighbours, neighbours.shape[2], rotate=True)


def _along(vectors: tf.Tensor, axes: tf.Tensor) -> tf.Tensor:
    return tf.add_n([vectors[:, n : n + 1] * axes[:, n] for n in range(3)])
