"""The stages of the scene segmenter's encoder and decoder."""

from typing import Any

import tensorflow as tf

from pcgat.layers import EFFM, AGConv
from pcgat.layers.projection import Projection
from pcgat.models.pyramid import Pyramid, grouped, repeated
from pointcore.backend import built
from pointcore.layers.base import Layer, sublayer
from pointcore.ops.padding import maximum


class OffsetAGConv(AGConv):
    """An `AGConv` whose last three channels are coordinates, of which an edge reads only the difference."""

    def kernel_halves(self, dtype: tf.DType) -> list[tf.Tensor]:
        of_centre, of_edge = super().kernel_halves(dtype)
        return [tf.pad(of_centre[:-3], [[0, 3], [0, 0]]), of_edge]


class _Stage(Layer):
    """Works at one level of a pyramid, with features `units` wide."""

    def __init__(self, level: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.level, self.units = level, units

    def _graph_layer(self, channels: int, name: str) -> Any:
        return sublayer(self, OffsetAGConv, channels + 3, self.units, name=name)

    def _convolved(
        self, layer: Any, features: tf.Tensor, pyramid: Pyramid, training: bool | None
    ) -> tf.Tensor:
        features = tf.concat([features, pyramid.scaled(self.level)], axis=-1)
        return layer(features, pyramid.neighbours[self.level], training=training)


class Down(_Stage):
    """Pools the level below, if there is one, and applies two graph convolutions."""

    def build(self, input_shape: Any) -> None:
        self.project = sublayer(
            self, Projection, input_shape[-1] + 3 * bool(self.level), self.units, name="project"
        )
        self.first, self.second = (self._graph_layer(self.units, name) for name in ("first", "second"))

    def call(self, features: tf.Tensor, pyramid: Pyramid, training: bool | None = None) -> tf.Tensor:
        if self.level:
            features = tf.concat([features, pyramid.from_parents(self.level - 1)], axis=-1)
        features = self.project(features, training=training)
        features = maximum(grouped(features), axis=2) if self.level else features
        for layer in (self.first, self.second):
            features += self._convolved(layer, features, pyramid, training)
        return features


class Up(_Stage):
    """Fuses the level above with this level's own features, and applies a graph convolution."""

    def build(self, input_shape: Any) -> None:
        self.project = sublayer(self, Projection, input_shape[-1], self.units, name="project")
        fusion = EFFM(self.units, self.units // 2, name="fusion", dtype=self.dtype_policy)
        self.fusion = built(fusion, [(None, None, width) for width in (self.units, self.units, 3)])
        self.smooth = self._graph_layer(self.units + self.units // 2, "smooth")

    def call(
        self, coarse: tf.Tensor, own: tf.Tensor, pyramid: Pyramid, training: bool | None = None
    ) -> tf.Tensor:
        coarse = repeated(self.project(coarse, training=training))
        fused = self.fusion([own, coarse, pyramid.from_parents(self.level)], training=training)
        return fused[..., : self.units] + self._convolved(self.smooth, fused, pyramid, training)
