from typing import Any

import tensorflow as tf

from gcnma.layers.graph_conv import GraphConv
from pointcore.backend import register
from pointcore.messages.errors import InputError, whole_number
from pointcore.ops.tensors import as_neighbours


@register
class DilatedGraphConv(GraphConv):
    """A `GraphConv` over every `dilation`-th neighbour, which widens its reach (section 3.2.1).

    Args:
        units: Output channels.
        dilation: Step between the neighbours used.
        k: Neighbours used. None takes every `dilation`-th of those given.
        activation: As for `GraphConv`.

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k × dilation)` indices, nearest first.

    Returns:
        `(batch, points, units)`.

    >>> points = tf.random.normal((2, 64, 3))
    >>> DilatedGraphConv(32, dilation=2)(points, KNN(16)(points)).shape
    TensorShape([2, 64, 32])
    """

    def __init__(
        self,
        units: int,
        dilation: int = 2,
        k: int | None = None,
        activation: str | None = "relu",
        **kwargs: Any,
    ) -> None:
        super().__init__(units, activation, **kwargs)
        self.dilation = whole_number("dilation", dilation)
        self.k = None if k is None else whole_number("k", k)

    def call(self, features: tf.Tensor, neighbours: tf.Tensor) -> tf.Tensor:
        spaced = as_neighbours(neighbours, features)[..., :: self.dilation]
        if self.k is not None and spaced.shape[2] < self.k:
            raise InputError(
                f"`neighbours` has {neighbours.shape[2]} columns, too few for k={self.k} "
                f"at dilation {self.dilation}: use KNN({self.k * self.dilation})."
            )
        return super().call(features, spaced[..., : self.k])
