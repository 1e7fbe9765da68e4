"""Farthest-point sampling inside a graph."""

import tensorflow as tf

from pointcore.messages.errors import InputError, whole_number
from pointcore.ops.neighbours import gather
from pointcore.ops.padding import checked_indices, fill_padding
from pointcore.ops.pairs import squared_distances
from pointcore.ops.tensors import TensorLike, as_cloud, size


def farthest_point_sample(points: TensorLike, count: int, *, lengths: TensorLike | None = None) -> tf.Tensor:
    """Starts from each cloud's first point, and adds the point farthest from those already chosen.

    Args:
        points: `(batch, points, channels)`.
        count: Points to choose.
        lengths: `(batch,)` real rows. A cloud with fewer than `count` repeats its first point.

    Returns:
        `(batch, count)` int32 indices, in the order chosen.
    """
    points = tf.stop_gradient(fill_padding(as_cloud("points", points), lengths))
    if whole_number("count", count) > (points.shape[1] or count):
        raise InputError(f"Cannot sample {count} of the {points.shape[1]} rows of `points`.")
    rows = tf.range(size(points, 1))
    taken = tf.constant(-1, points.dtype)  # Below any distance, so that copies of a point come first.

    def choose(step: tf.Tensor, gaps: tf.Tensor, chosen: tf.TensorArray) -> tuple[tf.Tensor, ...]:
        index = tf.argmax(gaps, axis=1, output_type=tf.int32)
        gaps = tf.minimum(gaps, squared_distances(gather(points, index[:, None]), points)[:, 0])
        return step + 1, tf.where(rows == index[:, None], taken, gaps), chosen.write(step, index)

    gaps = fill_padding(tf.zeros_like(points[..., 0]) + points.dtype.max, lengths, taken)
    start = (0, gaps, tf.TensorArray(tf.int32, size=count, element_shape=points.shape[:1]))
    chosen = tf.while_loop(lambda step, *_: step < count, choose, start, maximum_iterations=count)[2]
    return checked_indices(tf.transpose(chosen.stack()), points, lengths)
