"""The `(batch, points, points)` masks that say which points may attend to which."""

import tensorflow as tf

from pointcore.ops.neighbours import gather
from pointcore.ops.padding import fill_padding, real_rows
from pointcore.ops.pairs import squared_distances

CURVE_BITS = 10


def band_mask(positions: tf.Tensor, width: int) -> tf.Tensor:
    """Keeps the pairs whose `(batch, points)` positions in some order differ by at most `width`."""
    return abs(positions[:, :, None] - positions[:, None, :]) <= width


def curve_positions(points: tf.Tensor, lengths: tf.Tensor | None = None) -> tf.Tensor:
    """Returns each point's position along a Morton curve through the cloud's bounding cube.

    A band on these positions equals sorting the cloud, applying the paper's band, and sorting it back.
    Points in one cell share a position, so that the input's order never matters.
    """
    points = fill_padding(points, lengths, points[:, :1])
    shifted = points - tf.reduce_min(points, axis=1, keepdims=True)
    unit = tf.math.divide_no_nan(shifted, tf.reduce_max(shifted, axis=[1, 2], keepdims=True))
    cells = tf.minimum(tf.cast(unit * 2**CURVE_BITS, tf.int32), 2**CURVE_BITS - 1)
    bit = tf.range(CURVE_BITS)
    bits = tf.bitwise.right_shift(cells[..., None], bit) & 1
    codes = tf.reduce_sum(tf.bitwise.left_shift(bits, 3 * bit + tf.range(3)[:, None]), axis=[-2, -1])
    earlier = codes[:, None, :] < codes[:, :, None]
    if lengths is not None:
        earlier &= real_rows(points, lengths)[:, None]
    return tf.reduce_sum(tf.cast(earlier, tf.int32), axis=-1)


def nearest_mask(points: tf.Tensor, neighbours: tf.Tensor) -> tf.Tensor:
    """Keeps, for each point, the points as near as the farthest of its `neighbours`."""
    radius = tf.reduce_max(squared_distances(points[:, :, None], gather(points, neighbours)), axis=-1)
    # The margin keeps that neighbour when the two sums round differently.
    return squared_distances(points, points) <= radius * (1 + 1e-6)
