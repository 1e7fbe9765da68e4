"""Padded batches: cloud `i` is the first `lengths[i]` rows, and `None` means no padding."""

import tensorflow as tf

from pointcore.backend.private import inside_xla
from pointcore.messages.errors import InputError
from pointcore.ops.tensors import TensorLike, size
from pointcore.ops.xla import materialised


def real_rows(values: tf.Tensor, lengths: TensorLike) -> tf.Tensor:
    """Returns a `(batch, points)` mask of the rows that are not padding."""
    lengths = tf.convert_to_tensor(lengths)
    if not lengths.shape.is_compatible_with(values.shape[:1]):
        raise InputError(f"`lengths` must hold one count per cloud, not an array of shape {lengths.shape}.")
    known, rows = tf.get_static_value(lengths), values.shape[1]
    if known is not None and rows is not None and ((known < 1) | (known > rows)).any():
        raise InputError(f"`lengths` must be between 1 and {rows}, not {known.tolist()}.")
    return tf.range(size(values, 1)) < tf.cast(lengths, tf.int32)[:, None]


def are_possible(values: tf.Tensor, lengths: TensorLike) -> tf.Tensor:
    """Says for each cloud whether its length fits. A graph learns that only as it runs."""
    counts = tf.cast(lengths, tf.int32)
    return (counts >= 1) & (counts <= size(values, 1))


def fill_padding(values: tf.Tensor, lengths: TensorLike | None, filler: TensorLike = 0) -> tf.Tensor:
    """Overwrites the padded rows of `(batch, points, ...)` values, whatever they held.

    A cloud of floats whose length is impossible becomes NaN.
    """
    if lengths is None:
        return values
    real, filler = real_rows(values, lengths), tf.cast(filler, values.dtype)
    channels = [None] * (values.shape.rank - 2)
    if values.dtype.is_floating and tf.get_static_value(tf.convert_to_tensor(lengths)) is None:
        possible = are_possible(values, lengths)[:, None]
        real &= possible
        filler = tf.where(possible[(..., *channels)], filler, tf.cast(float("nan"), values.dtype))
    return tf.where(real[(..., *channels)], values, filler)


def checked_indices(indices: tf.Tensor, points: tf.Tensor, lengths: TensorLike | None) -> tf.Tensor:
    """Fails if a length is impossible. Under XLA, which cannot, that cloud's indices become −1."""
    if lengths is None or tf.executing_eagerly():  # `real_rows` has seen the lengths.
        return indices
    possible = are_possible(points, lengths)
    if inside_xla():
        return tf.where(possible[(..., *[None] * (indices.shape.rank - 1))], indices, -1)
    message = "`lengths` must be between 1 and the number of rows."
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(possible), [message, lengths])]):
        return tf.identity(indices)


def mean_over_points(values: tf.Tensor, lengths: TensorLike | None = None) -> tf.Tensor:
    # Half precision cannot hold the sum over a large cloud.
    wide = tf.cast(values, tf.float32) if values.dtype.size < 4 else values
    total = tf.reduce_sum(fill_padding(wide, lengths), axis=1)
    count = tf.cast(size(values, 1) if lengths is None else lengths, total.dtype)
    return tf.cast(total / tf.reshape(count, [-1, *[1] * (total.shape.rank - 1)]), values.dtype)


def max_over_points(values: tf.Tensor, lengths: TensorLike | None = None) -> tf.Tensor:
    return maximum(fill_padding(values, lengths, float("-inf")), axis=1)


def maximum(values: tf.Tensor, axis: int) -> tf.Tensor:
    """The gradient goes to the values that equal the result. If XLA computed them twice, none might."""
    return tf.reduce_max(materialised(values), axis=axis)
