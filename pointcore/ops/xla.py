"""What lets an op suit XLA's code for a CPU, and still run anywhere else."""

import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import optimization_barrier

from pointcore.ops.gradients import custom_gradient


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def compiling_for_cpu() -> bool:
    return tf.__internal__.get_enclosing_xla_context() is not None and not has_gpu()


def materialised(tensor: tf.Tensor) -> tf.Tensor:
    """Has XLA store a tensor. Fused into some of its readers, its loop would not be vectorised."""
    if not compiling_for_cpu():
        return tensor
    return custom_gradient(lambda value: (optimization_barrier(value)[0], tf.identity))(tensor)
