"""How the network reads coordinates and gives them back: as the paper does, or as offsets in local frames.

Each class makes its layers as attributes of the model, since a `.keras` file finds their weights there.
"""

from typing import Any

import tensorflow as tf

from gcnma import layers
from gcnma.frames import EDGE_CHANNELS, local_frames
from pointcore.layers.base import dense, sublayer
from pointcore.ops.layout import points_first, points_last
from pointcore.ops.tensors import size


class AbsoluteCoordinates:
    """The paper's way, for one batch: a graph convolution reads coordinates, and an MLP gives new ones."""

    frames = None

    @staticmethod
    def create_embedding(model: Any) -> None:
        model.embed = sublayer(model, layers.GraphConv, 3, model.channels, name="embed")

    @staticmethod
    def create_last_layers(model: Any) -> None:
        """The reconstructor is all that it needs."""

    def __init__(self, model: Any, points: tf.Tensor, neighbours: tf.Tensor, anchored: None) -> None:
        self.model, self.points, self.neighbours = model, points, neighbours

    def embed(self) -> tf.Tensor:
        return self.model.embed(self.points, self.neighbours[..., : self.model.k])

    def reconstruct(self, children: tf.Tensor) -> tf.Tensor:
        return tf.cast(self.model.reconstruct(children), self.points.dtype)


class LocalOffsets:
    """Our departure, for one batch: it reads offsets to the neighbours, and gives offsets from the parents.

    Args:
        anchored: `(batch,)`: where true, each point is its own first child. None is false for all.
    """

    @staticmethod
    def create_embedding(model: Any) -> None:
        model.embed = sublayer(model, layers.OffsetConv, EDGE_CHANNELS, model.channels, name="embed")

    @staticmethod
    def create_last_layers(model: Any) -> None:
        width = model.reconstruct.hidden_units
        model.refiners = [
            sublayer(model, layers.Refinement, width, name=f"refine_{n}") for n in range(model.refinements)
        ]
        if model.anchors:
            model.mode = dense(model, 1, model.channels, use_bias=False, name="mode")

    def __init__(
        self, model: Any, points: tf.Tensor, neighbours: tf.Tensor, anchored: tf.Tensor | None
    ) -> None:
        self.model, self.points, self.neighbours = model, points, neighbours
        self.frames = local_frames(points, neighbours, model.k, model.local_frames)
        self.anchored = tf.reshape(tf.cast(0 if anchored is None else anchored, tf.float32), [-1, 1, 1])

    def embed(self) -> tf.Tensor:
        features = self.model.embed(self.frames.edges(self.model.k))
        return features + self.model.mode(self.anchored) if self.model.anchors else features

    def reconstruct(self, children: tf.Tensor) -> tf.Tensor:
        batch, count, ratio = size(self.points, 0), size(self.points, 1), self.model.ratio
        outputs, hidden = (
            tf.reshape(each, [batch, count, ratio, each.shape[2]])
            for each in self.model.reconstruct(children, return_features=True)
        )
        may_move = 1 - self.anchored[..., None] * tf.one_hot(0, ratio)[:, None]
        for refiner in self.model.refiners:
            hidden, step = refiner(hidden, outputs * may_move, self.neighbours, frames=self.frames)
            outputs += step
        offsets = points_first(self.frames.write(points_last(outputs * may_move)), outputs)
        offsets = tf.cast(offsets, self.points.dtype)
        return tf.reshape(self.points[:, :, None] + offsets, [batch, count * ratio, 3])
