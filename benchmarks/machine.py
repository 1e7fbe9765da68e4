"""The hardware, and how much of it a model asks for."""

import functools
import math
import os
import re
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_callbacks

SIDE = 2048
# A training step has two more products for each of the forward pass.
TRAINING_PRODUCTS = 3


def describe() -> str:
    gpus = tf.config.get_visible_devices("GPU")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    names = [tf.config.experimental.get_device_details(gpu)["device_name"] for gpu in gpus[:1]] + processor
    rates = (
        f"{product_rate() / 1e9:.0f} GFLOP/s in float32, {product_rate(tf.bfloat16) / 1e9:.0f} in bfloat16"
    )
    return f"{', '.join(names)}, {len(os.sched_getaffinity(0))} cores, {rates}, TensorFlow {tf.__version__}"


@functools.cache
def product_rate(dtype: tf.DType = tf.float32) -> float:
    matrix = tf.random.normal((SIDE, SIDE), dtype=dtype)
    product = tf.function(tf.matmul, jit_compile=True)
    return 2 * SIDE**3 / min(timeit.repeat(lambda: product(matrix, matrix)[0, 0].numpy(), number=1, repeat=6))


def product_flop(function: Callable[[], Any]) -> int:
    """Counts the operations in the matrix products of an eager call."""
    counts = []

    def count(op: str | bytes, inputs: tuple, attributes: tuple, outputs: tuple, *_: Any, **__: Any) -> None:
        if "MatMul" in str(op):
            inner = math.prod(inputs[0].shape[-2:]) // outputs[0].shape[-2]
            counts.append(2 * inner * math.prod(outputs[0].shape))

    op_callbacks.add_op_callback(count)
    try:
        function()
    finally:
        op_callbacks.remove_op_callback(count)
    return sum(counts)
