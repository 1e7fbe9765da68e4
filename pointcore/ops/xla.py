"""What lets an op suit XLA's code for a CPU, and still run anywhere else."""

import tensorflow as tf

from pointcore.backend.private import inside_xla, optimization_barrier
from pointcore.ops.gradients import custom_gradient


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def compiling_for_cpu() -> bool:
    return inside_xla() and not has_gpu()


def materialised(tensor: tf.Tensor) -> tf.Tensor:
    """Has XLA store a tensor and its gradient. Fused into some readers, a loop is not vectorised."""
    if not compiling_for_cpu():
        return tensor
    return custom_gradient(lambda value: (optimization_barrier(value), optimization_barrier))(tensor)
