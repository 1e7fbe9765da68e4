"""What a served graph does with a request before any model sees it."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

MAX_CLOUDS, MAX_REQUEST_POINTS = 1024, 1_000_000
CLOUDS_AT_A_TIME = 2


def require(condition: tf.Tensor, message: str, value: tf.Tensor) -> tf.Tensor:
    """Returns `value`, but fails the request first unless the condition holds."""
    with tf.control_dependencies([tf.debugging.Assert(condition, [message])]):
        return tf.identity(value)


def checked(points: tf.Tensor, most_points: int = MAX_REQUEST_POINTS) -> tf.Tensor:
    """A server does not hold a request to the signature's shape, so the graph must."""
    channels = points.shape[2]
    shape = tf.raw_ops.Shape(input=points, out_type=tf.int64)
    # The optimiser takes the rank and the last axis from the signature, so the count of values must tell.
    values = tf.raw_ops.Size(input=points, out_type=tf.int64)
    fits = (values > 0) & (values == channels * tf.reduce_prod(shape[:2]))
    shape = require(fits, f"`points` must have shape (batch, points, {channels}), and not be empty.", shape)
    points = require(
        (shape[0] <= MAX_CLOUDS) & (shape[1] <= most_points) & (shape[0] * shape[1] <= MAX_REQUEST_POINTS),
        f"The request is too large: the limits are {MAX_CLOUDS} clouds, "
        f"{most_points} points in a cloud, and {MAX_REQUEST_POINTS} points in all.",
        points,
    )
    return require(
        tf.reduce_all(tf.math.is_finite(points)), "`points` holds values that are not finite.", points
    )


def each_cloud(function: Callable[..., Any], batches: Sequence[tf.Tensor], dtype: Any) -> Any:
    """Stacks a function's results, so that memory follows a cloud and not the request."""
    return tf.map_fn(
        lambda cloud: function(*cloud),
        tuple(batches),
        fn_output_signature=dtype,
        parallel_iterations=CLOUDS_AT_A_TIME,
    )
