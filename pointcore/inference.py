"""Calling a model many times."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import tensorflow as tf

_LOCK = threading.Lock()


def compiled(model: Any) -> Callable[..., tf.Tensor]:
    """Returns the model's inference call on `(inputs, lengths)`. XLA compiles it once for each shape."""
    with _LOCK:  # Two threads would otherwise get a function each.
        return _compiled(model)


@functools.lru_cache(4)
def _compiled(model: Any) -> Callable[..., tf.Tensor]:
    def run(inputs: Any, lengths: tf.Tensor | None) -> tf.Tensor:
        return model(inputs, lengths=lengths)

    return tf.function(run, jit_compile=True, autograph=False)
