"""Calling a model many times."""

import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import tensorflow as tf

from pointcore.backend.forks import check_not_forked

# Models kept between calls, so that each is loaded and compiled once.
KEPT_MODELS = 4
MOST_THREADS = 16
_LOCK = threading.Lock()


def infer(model: Any, inputs: Any, lengths: Any, jit_compile: bool) -> Any:
    """Returns the model's output as an array. XLA compiles a model once for each shape."""
    check_not_forked()
    call = traced(model, True) if jit_compile and model.supports_xla else model
    return call(inputs, lengths=lengths).numpy()


def traced(function: Callable[..., Any], jit_compile: bool) -> Callable[..., tf.Tensor]:
    """Returns a model, or one of its methods, as a graph that later calls share."""
    check_not_forked()
    with _LOCK:  # Two threads would otherwise get a function each.
        return _traced(function, jit_compile)


@functools.lru_cache(KEPT_MODELS)
def uses_of(model: Any) -> Iterator[int]:
    """Counts a model's uses, for as long as its compiled form would be kept."""
    return itertools.count()


@functools.cache
def workers() -> ThreadPoolExecutor:
    """XLA spreads a small batch badly over the cores, so each core takes batches of its own."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))


@functools.lru_cache(2 * KEPT_MODELS)
def _traced(function: Callable[..., Any], jit_compile: bool) -> Callable[..., tf.Tensor]:
    def run(*arguments: Any, **keywords: Any) -> tf.Tensor:
        return function(*arguments, **keywords)

    return tf.function(run, jit_compile=jit_compile, autograph=False, reduce_retracing=not jit_compile)
