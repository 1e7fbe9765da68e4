"""Calling a model many times."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from pointcore.backend.forks import check_not_forked

_LOCK = threading.Lock()


def infer(model: Any, inputs: Any, lengths: Any, jit_compile: bool) -> Any:
    """Returns the model's output as an array. XLA compiles a model once for each shape."""
    check_not_forked()
    with _LOCK:  # Two threads would otherwise get a function each.
        call = _compiled(model) if jit_compile and model.supports_xla else model
    return call(inputs, lengths=lengths).numpy()


@functools.lru_cache(4)
def _compiled(model: Any) -> Callable[..., tf.Tensor]:
    def run(inputs: Any, lengths: tf.Tensor | None) -> tf.Tensor:
        return model(inputs, lengths=lengths)

    return tf.function(run, jit_compile=True, autograph=False)
