"""The k-nearest-neighbour graph, and pooling over it."""

from collections.abc import Callable

import tensorflow as tf

from pointcore.messages.errors import InputError, whole_number, within
from pointcore.ops.gradients import custom_gradient
from pointcore.ops.padding import checked_indices, fill_padding
from pointcore.ops.search import search
from pointcore.ops.tensors import TensorLike, as_cloud, as_cloud_pair, size
from pointcore.ops.xla import materialised


def knn(
    points: TensorLike,
    k: int,
    queries: TensorLike | None = None,
    *,
    dilation: int = 1,
    lengths: TensorLike | None = None,
) -> tf.Tensor:
    """Finds each query's `k` nearest points.

    Args:
        points: `(batch, points, channels)` coordinates or features.
        k: Neighbours to return.
        queries: `(batch, queries, channels)`. Without them each point is a query, and comes first
            among its own neighbours.
        dilation: Returns every `dilation`-th of the `k × dilation` nearest.
        lengths: `(batch,)` real rows of `points`. A cloud with too few repeats the first neighbour.

    Returns:
        `(batch, queries, k)` int32 indices into `points`, nearest first.
    """
    searched = (whole_number("k", k) - 1) * whole_number("dilation", dilation) + 1
    points = as_cloud("points", points)
    if points.shape[1] is not None and points.shape[1] < searched:
        raise InputError(f"`points` holds {points.shape[1]} points, too few for {searched} neighbours.")
    if queries is not None:
        found = search(*as_cloud_pair(("points", "queries"), points, queries), searched, lengths)
    else:
        found = search(points, fill_padding(points, lengths), searched, lengths)
        # A copy of a point ties with the point itself, and may have taken its place.
        own = fill_padding(tf.zeros_like(found[..., :1]) + tf.range(size(points, 1))[:, None], lengths)
        found = tf.concat([own, tf.where(found == own, found[..., :1], found)[..., 1:]], axis=-1)
    return checked_indices(found[..., ::dilation], points, lengths)


def radius_search(
    points: TensorLike,
    radius: float,
    k: int,
    queries: TensorLike | None = None,
    *,
    lengths: TensorLike | None = None,
    return_counts: bool = False,
) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
    """Finds up to `k` points within `radius` of each query.

    Args:
        points, queries, lengths: As for `knn`.
        return_counts: Also returns how many were found, as `(batch, queries)` int32.

    Returns:
        `(batch, queries, k)` int32 indices, nearest first. The nearest point fills the places that are left,
        even if it is too far.
    """
    found = knn(points, k, queries, lengths=lengths)
    points, queries = as_cloud_pair(("points", "queries"), points, points if queries is None else queries)
    squares = tf.reduce_sum(tf.square(gather(points, found) - queries[:, :, None]), axis=-1)
    inside = (squares <= within("radius", radius, 0) ** 2) & ~are_fillers(found)
    indices = tf.where(inside, found, found[..., :1])
    return (indices, tf.reduce_sum(tf.cast(inside, tf.int32), axis=-1)) if return_counts else indices


def are_fillers(neighbours: tf.Tensor) -> tf.Tensor:
    """Marks the repeats of the nearest point with which a search fills a list that is too long."""
    return (neighbours == neighbours[..., :1]) & (tf.range(neighbours.shape[-1]) > 0)


def gather(values: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    """Picks rows of `(batch, points, channels)` values by each cloud's own `(batch, ...)` indices."""
    return tf.gather(values, indices, batch_dims=1)


def weighted_sum(weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """Sums `(..., k, channels)` values over k, by `(..., k)` weights."""
    return (weights[..., None, :] @ values)[..., 0, :]


def neighbour_max(values: tf.Tensor, neighbours: tf.Tensor) -> tf.Tensor:
    """Returns `max_j values[neighbours[i, j]]`, never holding a `(batch, points, k, channels)` tensor.

    The forward pass is a running maximum, and the gradient goes to the winners alone.
    """
    batch, count, channels = (size(values, axis) for axis in range(3))
    rows = neighbours + (tf.range(batch) * count)[:, None, None]
    first, *later = tf.unstack(rows, axis=-1)

    @custom_gradient
    def running_max(table: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        best = tf.gather(table, first)
        for row in later:
            best = tf.maximum(best, tf.gather(table, row))

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            winner = 0
            for row in (first, *later):  # XLA vectorises this product, and not a `where`.
                winner = tf.maximum(winner, tf.cast(tf.gather(table, row) == best, tf.int32) * row[..., None])
            cells = tf.reshape(materialised(winner * channels + tf.range(channels)), [-1])
            sums = tf.math.unsorted_segment_sum(tf.reshape(upstream, [-1]), cells, tf.size(table))
            return tf.reshape(sums, tf.shape(table))

        return best, gradient

    return running_max(tf.reshape(values, [-1, channels]))
