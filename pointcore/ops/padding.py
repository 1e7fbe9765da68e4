"""Padded batches: cloud `i` is the first `lengths[i]` rows, and `None` means no padding."""

import tensorflow as tf

from pointcore.errors import InputError
from pointcore.ops.tensors import TensorLike, size


def real_rows(values: tf.Tensor, lengths: TensorLike) -> tf.Tensor:
    """Returns a `(batch, points)` mask of the rows that are not padding."""
    lengths = tf.convert_to_tensor(lengths)
    if not lengths.shape.is_compatible_with(values.shape[:1]):
        raise InputError(f"`lengths` must hold one count per cloud, not an array of shape {lengths.shape}.")
    known, rows = tf.get_static_value(lengths), values.shape[1]
    if known is not None and rows is not None and ((known < 1) | (known > rows)).any():
        raise InputError(f"`lengths` must be between 1 and {rows}, not {known.tolist()}.")
    return tf.range(size(values, 1)) < tf.cast(lengths, tf.int32)[:, None]


def fill_padding(values: tf.Tensor, lengths: TensorLike | None, filler: TensorLike = 0) -> tf.Tensor:
    """Overwrites the padded rows of `(batch, points, ...)` values, whatever they held."""
    if lengths is None:
        return values
    real = real_rows(values, lengths)[(..., *[None] * (values.shape.rank - 2))]
    return tf.where(real, values, tf.cast(filler, values.dtype))


def mean_over_points(values: tf.Tensor, lengths: TensorLike | None = None) -> tf.Tensor:
    # Half precision cannot hold the sum over a large cloud.
    wide = tf.cast(values, tf.float32) if values.dtype.size < 4 else values
    total = tf.reduce_sum(fill_padding(wide, lengths), axis=1)
    count = tf.cast(size(values, 1) if lengths is None else lengths, total.dtype)
    return tf.cast(total / tf.reshape(count, [-1, *[1] * (total.shape.rank - 1)]), values.dtype)


def max_over_points(values: tf.Tensor, lengths: TensorLike | None = None) -> tf.Tensor:
    return tf.reduce_max(fill_padding(values, lengths, float("-inf")), axis=1)
