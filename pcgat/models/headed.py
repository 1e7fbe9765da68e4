"""What the paper's two models share: a `Backbone`, with an MLP on it."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import tensorflow as tf

from pcgat.layers.projection import Projection
from pcgat.layers.revision import Revised
from pcgat.models.backbone import Backbone
from pcgat.models.base import ShapeModel
from pcgat.sampling import Sampling
from pcgat.settings import BackboneSettings, HeadSettings
from pointcore.backend import built, dropout, keras
from pointcore.backend.private import local_value
from pointcore.io.colours import white_of
from pointcore.layers.base import sublayer
from pointcore.messages.errors import whole_number

# A colour's mean plus its deviation is at most about 1.2 times its range.
RANGE_MARGIN = 2


class HeadedModel(Revised, ShapeModel):
    """A head on a backbone.

    Attributes:
        backbone: A layer that can be frozen, or called alone.
    """

    backbone: Backbone
    parents_arguments = ("moments",)

    def assemble(self, arguments: Mapping[str, Any], **widths: Any) -> None:
        """Takes the constructor's arguments, and builds the model if they tell its channels."""
        self.keep(BackboneSettings, arguments)
        self.keep(HeadSettings, arguments)
        self.keep_sampling(arguments, arguments["channels"])
        whole_number("num_points", self.num_points, self.k)
        settings = vars(BackboneSettings.pick(arguments))
        # A `.keras` file finds each weight by the model's attributes, and stored files have the backbone's
        # layers among those. So `create_layers` puts them there, and Keras is not shown the backbone itself.
        backbone = Backbone(**widths, **settings, normals=self.has_normals, dtype=self.dtype_policy)
        object.__setattr__(self, "backbone", backbone)
        if self.channels is not None:
            self.build((None, None, whole_number("channels", self.channels, 3)))

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name != "backbone"]

    def build(self, input_shape: Any) -> None:
        if self.built:
            return
        built(self.backbone, input_shape["points"] if isinstance(input_shape, Mapping) else input_shape)
        for name in ("channels", "extra_norm", "moment_norm", "embed", "context"):
            setattr(self, name, getattr(self.backbone, name))
        self.create_layers()
        self.built = True

    def create_layers(self) -> None:
        raise NotImplementedError

    @property
    def sampling(self) -> Sampling:
        """A model that was not told its colours' range has their statistics to tell it by."""
        sampling = super().sampling
        if sampling.colour_range or not sampling.colour_channels or not self.built:
            return sampling
        mean, variance = map(local_value, (self.extra_norm.moving_mean, self.extra_norm.moving_variance))
        brightest = (mean + np.sqrt(variance))[np.subtract(sampling.colour_channels, 3)].max()
        return replace(sampling, colour_range=int(white_of(brightest / RANGE_MARGIN)))

    def create_head(self, channels: int, widths: tuple[int, ...], outputs: int) -> None:
        steps = enumerate(pairwise((channels, *widths)))
        self.head = [sublayer(self, Projection, *step, name=f"head_{number}") for number, step in steps]
        logits = keras.layers.Dense(outputs, name="logits", dtype=self.variable_dtype)
        self.logits = built(logits, (None, None, widths[-1]))
        # Last, since it draws a seed under one Keras and not the other, which would change the weights.
        self.drop = dropout(self.dropout, name="drop", dtype=self.dtype_policy)

    def score(self, features: tf.Tensor, **state: Any) -> tf.Tensor:
        for layer in self.head:
            features = self.drop(layer(features, **state), training=state["training"])
        return self.logits(features)
