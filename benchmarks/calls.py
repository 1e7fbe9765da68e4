"""Inputs, and TensorFlow functions as calls to time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from pointcore import io


def surface(count: int, seed: int = 0) -> np.ndarray:
    """Returns random points on a rippled ball."""
    points = np.random.default_rng([count, seed]).normal(size=(count, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points * (1 + 0.2 * np.sin(5 * points[:, :1]) * np.cos(4 * points[:, 1:2]))


def clouds(batch: int, count: int, seed: int = 0) -> tf.Tensor:
    return tf.constant(surface(batch * count, seed).reshape(batch, count, 3), tf.float32)


def as_graph(function: Callable[..., Any], *inputs: Any, xla: bool = True) -> Callable[[], Any]:
    graph = tf.function(function, jit_compile=xla, autograph=False)
    return lambda: tf.nest.flatten(graph(*inputs))[0].numpy()


def with_gradient(function: Callable[..., tf.Tensor], weights: Sequence[Any] = ()) -> Callable[..., Any]:
    """The gradient is for the first argument and the weights."""

    def gradient(first: tf.Tensor, *others: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(first)
            value = tf.square(function(first, *others))
        return [tf.convert_to_tensor(each) for each in tape.gradient(value, [first, *weights])]

    return gradient


def write_copies(cloud: io.PointCloud, copies: int, output: Path) -> int:
    """Lays copies of a scan side by side, in rows, and returns the points in all."""
    large = cloud.take(np.tile(np.arange(len(cloud)), copies))
    places = np.column_stack(divmod(np.arange(copies), int(np.ceil(copies**0.5))))
    large.points[:, :2] += np.repeat(places, len(cloud), axis=0) * np.ceil(
        np.ptp(cloud.points[:, :2], axis=0)
    )
    io.write(output, large)
    return len(large)
