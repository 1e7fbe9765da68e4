"""The shape of the surface around each point, at several fixed radii."""

import tensorflow as tf

from pcgat.layers.pairs import by_blocks
from pointcore.ops.padding import fill_padding
from pointcore.ops.recompute import recomputed_map
from pointcore.ops.xla import materialised

RADII = (0.15, 0.3, 0.6)
CHANNELS = 14 * len(RADII) + 1
# Keeps a root's slope finite, and rounding from deciding its value, on a flat surface.
FLOOR = 1e-6


def local_moments(points: tf.Tensor, lengths: tf.Tensor | None) -> tf.Tensor:
    """Returns `(batch, points, CHANNELS)` features of clouds that are centred and at radius 1.

    At each radius: the share of the cloud that is near, the offset to its centroid and its covariance, and
    four numbers that follow from those and do not turn with the cloud. Last is the distance from the centre.
    """
    x, y, z = tf.unstack(points, axis=-1)
    powers = tf.stack([tf.ones_like(x), x, y, z, x * x, y * y, z * z, x * y, x * z, y * z], axis=-1)
    powers = fill_padding(powers, lengths)
    sums = recomputed_map(_sums, [points, powers], [])
    sums = tf.ensure_shape(sums, [*points.shape[:2], len(RADII), 10])
    near, *moments = tf.unstack(sums, axis=-1)
    near = tf.maximum(near, 1)  # A padded row may have nothing near.
    x, y, z, xx, yy, zz, xy, xz, yz = (moment / near for moment in moments)

    radii = tf.constant(RADII)
    offset = [(mean - points[..., axis, None]) / radii for axis, mean in enumerate((x, y, z))]
    products = (xx - x * x, yy - y * y, zz - z * z, xy - x * y, xz - x * z, yz - y * z)
    xx, yy, zz, xy, xz, yz = covariance = [product / radii**2 for product in products]
    minors = xx * yy + xx * zz + yy * zz - xy**2 - xz**2 - yz**2
    determinant = xx * yy * zz + 2 * xy * xz * yz - xx * yz**2 - yy * xz**2 - zz * xy**2
    share = tf.math.log(near / tf.reduce_sum(powers[..., :1], axis=1, keepdims=True))
    sizes = [xx + yy + zz, _root(minors, 2), _root(determinant, 3), _root(sum(v**2 for v in offset), 2)]
    from_centre = _root(tf.reduce_sum(points**2, axis=-1, keepdims=True), 2)
    return tf.concat([share, *sizes, *offset, *covariance, from_centre], axis=-1)


def _sums(points: tf.Tensor, powers: tf.Tensor) -> tf.Tensor:
    """Returns one cloud's `(N, radii, 10)` sums of the powers, weighted by `1 − (distance / radius)²`."""

    def block(rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
        squares = sum((rows[:, axis, None] - columns[1 + axis]) ** 2 for axis in range(3))
        weights = (tf.nn.relu(1 - squares / radius**2) for radius in RADII)
        return tf.stack([tf.matmul(each, columns, transpose_b=True) for each in weights], axis=1)

    return by_blocks(block, points, [materialised(tf.transpose(powers))])


def _root(values: tf.Tensor, degree: int) -> tf.Tensor:
    return (tf.nn.relu(values) + FLOOR) ** (1 / degree)
