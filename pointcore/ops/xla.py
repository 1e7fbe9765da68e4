"""What lets an op suit XLA's code for a CPU, and still run anywhere else."""

import tensorflow as tf

from pointcore.backend.private import inside_xla, optimization_barrier
from pointcore.ops.gradients import custom_gradient


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def compiling_for_cpu() -> bool:
    return inside_xla() and not has_gpu()


def materialised(tensor: tf.Tensor) -> tf.Tensor:
    """Has XLA store a tensor. Fused into some of its readers, its loop would not be vectorised."""
    if not compiling_for_cpu():
        return tensor
    return custom_gradient(lambda value: (optimization_barrier(value), tf.identity))(tensor)
