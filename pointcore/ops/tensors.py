"""Checks and conversions at the door of an op."""

from typing import Any

import numpy as np
import tensorflow as tf

from pointcore.messages.errors import InputError

TensorLike = Any


def as_cloud(name: str, value: TensorLike, channels: int | None = None) -> tf.Tensor:
    """Returns a `(batch, points, channels)` tensor in float32, or in float64 if that holds it better."""
    # TensorFlow would read Python's floats as float32, which is half a metre off at map coordinates.
    cloud = tf.convert_to_tensor(np.asarray(value) if _is_plain_list(value) else value)
    shape = cloud.shape
    if shape.rank != 3 or (channels is not None and shape[2] != channels):
        raise InputError(f"`{name}` must have shape (batch, points, {channels or 'channels'}), not {shape}.")
    if shape[1] == 0:
        raise InputError(f"`{name}` holds no points.")
    wide = cloud.dtype == tf.float64 or cloud.dtype.is_integer
    return tf.cast(cloud, tf.float64 if wide else tf.float32)


def _is_plain_list(value: TensorLike) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
        if isinstance(value, int | float):
            return True
    return False


def as_features(features: TensorLike, points: tf.Tensor) -> tf.Tensor:
    """Returns `(batch, points, channels)` features that go with `points`."""
    features = tf.convert_to_tensor(features)
    if features.shape.rank != 3 or not features.shape[:2].is_compatible_with(points.shape[:2]):
        raise InputError(
            f"`features` must have shape (batch, points, channels), to go with points of shape "
            f"{points.shape}, not {features.shape}."
        )
    return features


def as_cloud_pair(names: tuple[str, str], a: TensorLike, b: TensorLike) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns two clouds with the same batch size, channels and type."""
    a = as_cloud(names[0], a)
    b = as_cloud(names[1], b, a.shape[2])
    if not a.shape[:1].is_compatible_with(b.shape[:1]):
        raise InputError(f"`{names[0]}` holds {a.shape[0]} clouds, but `{names[1]}` holds {b.shape[0]}.")
    dtype = max(a.dtype, b.dtype, key=lambda candidate: candidate.size)
    return tf.cast(a, dtype), tf.cast(b, dtype)


def as_neighbours(neighbours: TensorLike, features: tf.Tensor) -> tf.Tensor:
    """Returns `(batch, points, k)` int32 indices that go with `features`."""
    indices = tf.convert_to_tensor(neighbours)
    fits = indices.shape.rank == 3 and indices.shape[:2].is_compatible_with(features.shape[:2])
    if not fits or not indices.dtype.is_integer or not indices.shape[2]:
        raise InputError(
            f"`neighbours` must be integers of shape (batch, points, k), with a known k, to go with "
            f"features of shape {features.shape}, not {indices.dtype.name} of shape {indices.shape}."
        )
    return tf.cast(indices, tf.int32)


def size(tensor: tf.Tensor, axis: int) -> int | tf.Tensor:
    """Returns an axis's length: a plain number where it is known, so that shapes stay known."""
    known = tensor.shape[axis]
    return tf.shape(tensor)[axis] if known is None else known
