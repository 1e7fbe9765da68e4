"""Custom gradients that a graph for serving can leave out. TensorFlow warns of each when it loads one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

_WANTED = ContextVar("gradients_wanted", default=True)


def custom_gradient(function: Callable[..., tuple[tf.Tensor, Any]]) -> Callable[..., tf.Tensor]:
    return tf.custom_gradient(function) if _WANTED.get() else lambda *tensors: function(*tensors)[0]


@contextmanager
def forward_only() -> Iterator[None]:
    token = _WANTED.set(False)
    try:
        yield
    finally:
        _WANTED.reset(token)
