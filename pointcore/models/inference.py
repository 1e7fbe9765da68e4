"""Calling a model many times."""

import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from pointcore.backend.forks import check_not_forked

MODELS_KEPT = 4
_LOCK = threading.Lock()


def infer(model: Any, inputs: Any, lengths: Any, jit_compile: bool) -> Any:
    """Returns the model's output as an array. XLA compiles a model once for each shape."""
    check_not_forked()
    with _LOCK:  # Two threads would otherwise get a function each.
        call = _compiled(model) if jit_compile and model.supports_xla else model
    return call(inputs, lengths=lengths).numpy()


@functools.lru_cache(MODELS_KEPT)
def uses_of(model: Any) -> Iterator[int]:
    """Counts a model's uses, for as long as its compiled form would be kept."""
    return itertools.count()


@functools.lru_cache(MODELS_KEPT)
def _compiled(model: Any) -> Callable[..., tf.Tensor]:
    def run(inputs: Any, lengths: tf.Tensor | None) -> tf.Tensor:
        return model(inputs, lengths=lengths)

    return tf.function(run, jit_compile=True, autograph=False)
