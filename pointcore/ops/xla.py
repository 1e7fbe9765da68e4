"""What lets an op suit XLA's code for a CPU, and still run anywhere else."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import tensorflow as tf

from pointcore.backend.private import inside_xla, optimization_barrier
from pointcore.ops.gradients import custom_gradient

Measure = TypeVar("Measure", bound=Callable[..., tf.Tensor])


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def compiling_for_cpu() -> bool:
    return inside_xla() and not has_gpu()


def materialised(tensor: tf.Tensor) -> tf.Tensor:
    """Has XLA store a tensor and its gradient. Fused into some readers, a loop is not vectorised."""
    if not compiling_for_cpu():
        return tensor
    return custom_gradient(lambda value: (optimization_barrier(value), optimization_barrier))(tensor)


def compiled_in_graphs(measure: Measure) -> Measure:
    """Compiles a loss's or metric's method where `fit` runs without XLA on a CPU, which is Keras's default.

    Its search is then several times faster. Clouds of varying size are left alone, since each would compile.
    """

    @functools.wraps(measure)
    def call(self: Any, y_true: Any, y_pred: Any) -> tf.Tensor:
        is_plain_graph = not (tf.executing_eagerly() or inside_xla() or has_gpu())
        if is_plain_graph and all(
            tf.is_tensor(each) and each.shape[1:].is_fully_defined() for each in (y_true, y_pred)
        ):
            return tf.function(lambda *both: measure(self, *both), jit_compile=True, autograph=False)(
                y_true, y_pred
            )
        return measure(self, y_true, y_pred)

    return cast(Measure, call)
