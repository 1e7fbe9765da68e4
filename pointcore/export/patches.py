"""Covers a cloud with overlapping patches, inside a served graph."""

import numpy as np
import tensorflow as tf


def make_patches(points: tf.Tensor, size: tf.Tensor, inner: float) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns `(patches, size)` rows, and the flat place among those where each point is most central.

    A graph has no search tree. Each patch starts at the uncovered point farthest from earlier starts.

    Args:
        inner: A point is covered once it is in this inner share of some patch.
    """
    count = tf.shape(points)[0]
    shifted = points - points[0]
    axes = tf.transpose(tf.cast(tf.math.divide_no_nan(shifted, tf.reduce_max(abs(shifted))), tf.float32))
    core = tf.where(size == count, size, tf.cast(inner * tf.cast(size, tf.float32), tf.int32))

    def add(
        number: tf.Tensor, ranks: tf.Tensor, owners: tf.Tensor, gaps: tf.Tensor, patches: tf.TensorArray
    ) -> tuple:
        seed = tf.argmax(tf.where(ranks < core, -1.0, gaps), output_type=tf.int32)
        distances = tf.reduce_sum(tf.square(axes - axes[:, seed, None]), axis=0)
        # The seed comes first even if it ties, so that every turn covers a point.
        rows = tf.math.top_k(tf.tensor_scatter_nd_update(-distances, [[seed]], [1.0]), size).indices
        better = tf.cast(tf.where(tf.range(size) < tf.gather(ranks, rows))[:, 0], tf.int32)
        won = tf.gather(rows, better)[:, None]
        ranks = tf.tensor_scatter_nd_update(ranks, won, better)
        owners = tf.tensor_scatter_nd_update(owners, won, number * size + better)
        return number + 1, ranks, owners, tf.minimum(gaps, distances), patches.write(number, rows)

    patches = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[None])
    start = (0, tf.fill([count], size), tf.zeros([count], tf.int32), tf.fill([count], np.inf), patches)
    _, _, owners, _, patches = tf.while_loop(lambda _, ranks, *rest: tf.reduce_any(ranks >= core), add, start)
    return patches.stack(), owners
