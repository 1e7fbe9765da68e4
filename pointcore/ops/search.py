"""Exact nearest-neighbour search, without gradient and without the whole distance matrix."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from pointcore.ops.padding import fill_padding, real_rows
from pointcore.ops.pairs import squared_distances
from pointcore.ops.selection import select_nearest
from pointcore.ops.tensors import TensorLike, size
from pointcore.ops.xla import compiling_for_cpu, has_gpu

# Distances held at a time. This, and not queries × points, bounds the search's memory.
BLOCK_PAIRS = 1 << 23
# Without XLA, a CPU stores every step of a distance, and is far faster if those stay in its cache.
UNFUSED_STEPS = 8
# Eager calls on clouds with more pairs than this go to a k-d tree.
TREE_PAIRS = 1 << 20
# Up to this many channels, differences beat a matrix product, and lose nothing to rounding.
FEW_CHANNELS = 8


def search(points: tf.Tensor, queries: tf.Tensor, k: int, lengths: TensorLike | None = None) -> tf.Tensor:
    """Returns `(batch, queries, k)` indices into `points`, nearest first.

    Where a padded cloud has fewer than `k` points, the nearest one fills the remaining places.
    """
    # Copies of the first point are harmless padding, so both searches see finite, nearby numbers.
    points = tf.stop_gradient(fill_padding(points, lengths, points[:, :1]))
    queries = tf.stop_gradient(queries)
    counts = None if lengths is None else tf.reduce_sum(tf.cast(real_rows(points, lengths), tf.int32), 1)
    found = (_search_tree if _suits_tree(points, queries) else _search_blocks)(points, queries, k, counts)
    return found if counts is None else tf.where(found < counts[:, None, None], found, found[..., :1])


def _suits_tree(points: tf.Tensor, queries: tf.Tensor) -> bool:
    return (
        tf.executing_eagerly()
        and points.shape[2] <= FEW_CHANNELS
        and points.shape[1] * queries.shape[1] > TREE_PAIRS
        and all(np.isfinite(cloud).all() for cloud in (points, queries))
    )


def _search_tree(points: tf.Tensor, queries: tf.Tensor, k: int, counts: tf.Tensor | None) -> tf.Tensor:
    from scipy.spatial import KDTree

    ends = [None] * len(points) if counts is None else counts.numpy()
    found = [
        KDTree(cloud[:end]).query(asked, range(1, k + 1), workers=-1)[1]
        for cloud, asked, end in zip(points.numpy(), queries.numpy(), ends, strict=True)
    ]
    return tf.constant(np.stack(found), tf.int32)


def _usable_rows(points: tf.Tensor, counts: tf.Tensor | None) -> tf.Tensor:
    """Returns a `(batch, points, 1)` mask. Padding, and a row that is not finite, is nobody's neighbour."""
    return fill_padding(tf.reduce_all(tf.math.is_finite(points), axis=-1, keepdims=True), counts, False)


def _by_products(points: tf.Tensor, k: int, counts: tf.Tensor | None) -> Callable[[tf.Tensor], tf.Tensor]:
    usable, zero = _usable_rows(points, counts), tf.zeros((), points.dtype)
    # Far from the centre, the product loses close neighbours.
    total = tf.reduce_sum(tf.where(usable, points, zero), axis=1, keepdims=True)
    centre = tf.math.divide_no_nan(total, tf.reduce_sum(tf.cast(usable, points.dtype), axis=1, keepdims=True))
    points = tf.where(usable, points - centre, zero)
    norms = tf.where(usable[..., 0], tf.reduce_sum(points**2, -1), zero + np.inf)[:, None]
    return lambda block: tf.math.top_k(2 * tf.matmul(block - centre, points, transpose_b=True) - norms, k)[1]


def _by_differences(points: tf.Tensor, k: int, counts: tf.Tensor | None) -> Callable[[tf.Tensor], tf.Tensor]:
    points = tf.where(_usable_rows(points, counts), points, tf.constant(np.inf, points.dtype))

    def nearest(block: tf.Tensor) -> tf.Tensor:
        if compiling_for_cpu() and points.dtype == tf.float32:
            return select_nearest(points, block, k)
        if k == 1:
            return tf.argmin(squared_distances(block, points), axis=-1, output_type=tf.int32)[..., None]
        return tf.math.top_k(-squared_distances(block, points), k).indices

    return nearest


def _search_blocks(points: tf.Tensor, queries: tf.Tensor, k: int, counts: tf.Tensor | None) -> tf.Tensor:
    nearest = (_by_products if points.shape[2] > FEW_CHANNELS else _by_differences)(points, k, counts)

    def search_block(block: tf.Tensor) -> tf.Tensor:
        # A NaN may match no point. This also keeps a caller's slices from merging with top-k's own, after
        # which XLA no longer recognises it and sorts the whole row.
        return tf.clip_by_value(nearest(block), 0, size(points, 1) - 1)

    batch, count, channels = (size(queries, axis) for axis in range(3))
    pairs = BLOCK_PAIRS if compiling_for_cpu() or has_gpu() else BLOCK_PAIRS // UNFUSED_STEPS
    rows_at_most = pairs // (batch * size(points, 1) + 1) + 1

    def search_in_turn() -> tf.Tensor:
        blocks = -(-count // rows_at_most)
        rows = -(-count // blocks)
        padded = tf.pad(queries, [[0, 0], [0, blocks * rows - count], [0, 0]])
        stacked = tf.transpose(tf.reshape(padded, [batch, blocks, rows, channels]), [1, 0, 2, 3])
        found = tf.map_fn(search_block, stacked, fn_output_signature=tf.int32, parallel_iterations=1)
        return tf.reshape(tf.transpose(found, [1, 0, 2, 3]), [batch, blocks * rows, k])[:, :count]

    # In a loop of one turn, XLA would replace its top-k kernel by a full sort, at three times the cost.
    fits = count <= rows_at_most
    if isinstance(fits, bool):
        found = search_block(queries) if fits else search_in_turn()
    else:
        found = tf.cond(fits, lambda: search_block(queries), search_in_turn)
    return tf.ensure_shape(found, [*queries.shape[:2], k])
