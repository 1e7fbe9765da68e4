"""The k nearest by minima alone. XLA vectorises those over the queries, which it cannot do for a top-k.

The k nearest points lie in the k groups whose nearest members are nearest, so only those are searched.
"""

import functools
import math

import numpy as np
import tensorflow as tf

from pointcore.ops.pairs import summed_squares
from pointcore.ops.tensors import size
from pointcore.ops.xla import materialised

GROUP_SIZES = (4, 32)
USUAL_COUNT = 1024
# Keys that one pass of a minimum reads at a time.
FAN_IN = 8


def select_nearest(points: tf.Tensor, queries: tf.Tensor, k: int) -> tf.Tensor:
    """Returns `(batch, queries, k)` indices into float32 points, nearest first and infinite ones last."""
    batch, count, asked = size(points, 0), size(points, 1), size(queries, 1)
    width = _group_size(points.shape[1], k)
    groups = -(-count // width)
    groups = max(groups, k) if isinstance(groups, int) else tf.maximum(groups, k)
    groups += -groups % FAN_IN
    padded = tf.pad(points, [[0, 0], [0, groups * width - count], [0, 0]], constant_values=math.inf)
    members = [materialised(tf.reshape(axis, [batch, groups, width])) for axis in tf.unstack(padded, axis=2)]
    origins = [materialised(axis)[:, None] for axis in tf.unstack(queries, axis=2)]

    squares = summed_squares([axis[:, None] for axis in origins], [axis[..., None] for axis in members])
    least = materialised(tf.reduce_min(_as_bits(squares), axis=2))
    nearest = _smallest(_keys(least, tf.range(groups)[:, None]), k, FAN_IN)

    chosen = [tf.gather(axis, nearest, batch_dims=1) for axis in members]
    squares = summed_squares([axis[..., None] for axis in origins], chosen)
    keys = _keys(_as_bits(squares), nearest[..., None] * width + tf.range(width))
    keys = tf.reshape(tf.transpose(keys, [0, 1, 3, 2]), [batch, k * width, asked])
    return tf.transpose(_smallest(keys, k, math.gcd(k * width, FAN_IN)), [0, 2, 1])


def _group_size(count: int | None, k: int) -> int:
    """Gives the two rounds about equal work."""
    return 2 ** round(math.log2(np.clip(math.sqrt((count or USUAL_COUNT) / k), *GROUP_SIZES)))


def _as_bits(squares: tf.Tensor) -> tf.Tensor:
    # Non-negative floats sort as their bits do, and an integer minimum need not look for NaN.
    return tf.bitcast(squares, tf.uint32)


def _keys(bits: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    """Puts the index below the distance, so that one minimum finds both, and the lower index wins a tie."""
    return tf.bitwise.left_shift(tf.cast(bits, tf.uint64), 32) | tf.cast(indices, tf.uint64)


def _smallest(keys: tf.Tensor, k: int, fan_in: int) -> tf.Tensor:
    """Returns the `(batch, k, queries)` indices in the least of `(batch, any, queries)` distinct keys."""
    keys = materialised(keys)

    def least_from(floor: tf.Tensor) -> tf.Tensor:
        rest = keys - floor  # Those below the floor wrap around, and become the largest.
        rest = materialised(functools.reduce(tf.minimum, tf.split(rest, fan_in, axis=1)))
        return tf.reduce_min(rest, axis=1, keepdims=True) + floor

    def take(turn: tf.Tensor, floor: tf.Tensor, taken: tf.TensorArray) -> tuple:
        least = least_from(floor)
        return turn + 1, least + 1, taken.write(turn, least[:, 0])

    floor = tf.zeros_like(keys[:, :1])
    if k == 1:
        least = least_from(floor)
    else:
        start = (0, floor, tf.TensorArray(tf.uint64, k))
        taken = tf.while_loop(lambda turn, *_: turn < k, take, start, maximum_iterations=k)[2]
        least = tf.transpose(taken.stack(), [1, 0, 2])
    return materialised(tf.cast(least & 0xFFFFFFFF, tf.int32))
