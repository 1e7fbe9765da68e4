"""What every layer of the library shares."""

from typing import Any

from pointcore.backend import built, keras
from pointcore.messages.errors import InputError
from pointcore.models.configurable import Configurable


class Layer(Configurable, keras.layers.Layer):
    """A Keras layer whose config is its constructor's arguments."""


def channels_of(shape: Any, name: str = "features") -> int:
    """Returns the width of `(batch, points, channels)` features."""
    if len(shape) != 3 or not isinstance(shape[2], int):
        raise InputError(f"`{name}` must have shape (batch, points, channels), not {tuple(shape)}.")
    return shape[2]


def channels_of_each(shapes: Any) -> list[int]:
    if not all(hasattr(shape, "__len__") for shape in shapes):
        raise InputError(f"`features` must be a list of tensors, not one of shape {tuple(shapes)}.")
    return [channels_of(shape) for shape in shapes]


def sublayer(parent: Any, cls: type, channels: int, *args: Any, name: str, **kwargs: Any) -> Any:
    """Returns a built layer for `channels` inputs, in its parent's precision.

    Presets store weights under `name`, so it must never change.
    """
    return built(cls(*args, name=name, dtype=parent.dtype_policy, **kwargs), (None, None, channels))


def dense(parent: Any, channels: int, units: int, *, name: str, **kwargs: Any) -> Any:
    """Returns a 1×1 convolution from `channels` to `units`, for inputs of any rank."""
    return sublayer(parent, keras.layers.Dense, channels, units, name=name, **kwargs)
