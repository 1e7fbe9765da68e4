"""Sums over all pairs of a cloud's points, without holding the pairs."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from pointcore.ops.recompute import recomputed_map
from pointcore.ops.tensors import size

BLOCK_ROWS = 128


def by_blocks(
    function: Callable[..., tf.Tensor], points: tf.Tensor, shared: Sequence[tf.Tensor]
) -> tf.Tensor:
    """Joins `function(rows, *shared)` over one cloud's `(N, 3)` points, a few rows at a time."""
    count = size(points, 0)
    blocks = tf.reshape(tf.pad(points, [[0, -count % BLOCK_ROWS], [0, 0]]), [-1, BLOCK_ROWS, 3])
    results = recomputed_map(function, [blocks], shared)
    return tf.reshape(results, [-1, *results.shape[2:]])[:count]
