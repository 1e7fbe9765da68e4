"""Moves between `(batch, points, ...)` and `(..., batch × points)`.

A processor's vectors run along a tensor's last axis. Geometry whose last axis is x, y and z leaves most of
each vector empty, and runs several times faster with the points last.
"""

import math

import tensorflow as tf

from pointcore.ops.tensors import size
from pointcore.ops.xla import compiling_for_cpu, materialised

# Rows whose length is a multiple of this compete for the same few lines of a processor's cache.
CLASHING, SPARE = 64, 16


def points_last(values: tf.Tensor) -> tf.Tensor:
    """Takes `(batch, points, ...)` to `(..., count)`, which may end in a few columns of zeros."""
    inner = list(values.shape[2:])
    rows = tf.reshape(values, [-1, math.prod(inner)])
    if compiling_for_cpu() and (rows.shape[0] or 1) % CLASHING == 0:
        rows = tf.pad(rows, [[0, SPARE], [0, 0]])
    return tf.reshape(_transposed(rows), [*inner, -1])


def points_first(values: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Takes `(..., count)` to `(batch, points, ...)`, with the first two sizes of `like`."""
    inner, batch, count = list(values.shape[:-1]), size(like, 0), size(like, 1)
    rows = _transposed(tf.reshape(values, [math.prod(inner), -1]))
    return tf.reshape(rows[: batch * count], [batch, count, *inner])


def summed_products(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """Sums `a × b` over the first axis. XLA fuses a chain of sums far better than a reduction."""
    if not compiling_for_cpu():
        return tf.reduce_sum(a * b, axis=0)
    return materialised(tf.add_n([x * y for x, y in zip(tf.unstack(a), tf.unstack(b), strict=True)]))


def _transposed(matrix: tf.Tensor) -> tf.Tensor:
    return materialised(tf.transpose(materialised(matrix)))
