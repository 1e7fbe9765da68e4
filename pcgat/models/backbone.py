from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from pcgat.layers import EFFM, GAFM, AGConv, moments
from pcgat.layers.projection import Projection, batch_norm, normalise
from pcgat.layers.revision import Revised
from pcgat.models.standardising import standardise
from pcgat.settings import BackboneSettings
from pointcore.backend import built, register
from pointcore.layers.base import Layer, channels_of, sublayer
from pointcore.messages.errors import InputError, whole_number
from pointcore.ops.neighbours import knn
from pointcore.ops.tensors import as_cloud
from pointcore.settings.signatures import documents

PAPER = BackboneSettings()
EMBEDDING = 32
# By revision. These give the 57% of DGCNN's operations of the paper's Table 5.
CONVOLUTIONS = {1: (32, 64, 64, 128), 2: (32, 32, 32, 96)}
# An EFFM projects to this many channels more than it takes, and gives its error as many.
GROWTH, LAST_GROWTH = 16, 32
REVISION_1_FUSIONS = {"fusion_1": 48, "fusion_2": 64, "fusion_3": 96, "last_fusion": 256, "fusion": 128}


@register
@documents(BackboneSettings)
class Backbone(Revised, Layer):
    """Gives each point of a shape its features: Figure 1 of the paper, up to the pooling.

    The paper gives no widths. The defaults are the classifier's, and meet its Table 5.

    Args:
        convolution_units: Width of each `AGConv`. None is the classifier's.
        fusion_units: Of the `EFFM` after each but the first (Figure 1a), whose output is twice as wide. With
            `()`, the last `EFFM` fuses all at once (Figure 1b). None projects to more than the input's width.
        last_fusion_units: The same, for the `EFFM` that adds the global features.
        normals: Channels 3 to 5 are normals, which `align` turns with the points.
        {settings}

    Call:
        points: `(batch, points, channels)` with x, y and z first, in any unit and place.
        lengths: `(batch,)` real rows of a padded batch.

    Returns:
        `(batch, points, width)`.

    >>> Backbone()(tf.random.normal((2, 64, 3))).shape
    TensorShape([2, 64, 416])
    """

    def __init__(
        self,
        convolution_units: Sequence[int] | None = None,
        fusion_units: Sequence[int] | None = None,
        last_fusion_units: int | None = None,
        *,
        normals: bool = False,
        k: int = PAPER.k,
        gafm: bool = PAPER.gafm,
        effm: bool = PAPER.effm,
        dynamic_graph: bool = PAPER.dynamic_graph,
        linear_edges: bool = PAPER.linear_edges,
        align: bool = PAPER.align,
        moments: bool = PAPER.moments,
        revision: int = PAPER.revision,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.keep(BackboneSettings, locals())
        self.convolution_units = tuple(convolution_units or CONVOLUTIONS[self.revision])
        self.fusion_units = None if fusion_units is None else tuple(fusion_units)
        self.last_fusion_units, self.normals = last_fusion_units, normals
        self.fuses_each = self.fusion_units != ()
        if fusion_units and len(fusion_units) != len(self.convolution_units) - 1:
            raise InputError(
                "`fusion_units` must be empty, or have one entry fewer than `convolution_units`."
            )

    def build(self, input_shape: Any) -> None:
        self.channels = channels = whole_number("channels", channels_of(input_shape, "points"), 3)
        # Colours may run to 65,535, and would drown the coordinates.
        self.extra_norm = batch_norm(self, channels - 3, "extra_norm") if channels > 3 else None
        self.moment_norm = batch_norm(self, moments.CHANNELS, "moment_norm") if self.moments else None
        channels += self.moments * moments.CHANNELS
        self.embed = sublayer(self, Projection, channels, EMBEDDING, name="embed")
        options: dict[str, Any] = {"revision": self.revision, "name": "context"}
        self.context = sublayer(self, GAFM, EMBEDDING, EMBEDDING, **options) if self.gafm else None
        fusions: list[EFFM | None] = []
        convolutions, widths = [], [EMBEDDING]
        for number, units in enumerate(self.convolution_units):
            options = {"linear_edges": self.linear_edges, "name": f"convolution_{number}"}
            convolutions.append(sublayer(self, AGConv, widths[-1], units, **options))
            widths = [*widths, units] if number else [units]
            if number and self.fuses_each:
                chosen = self.fusion_units[number - 1] if self.fusion_units else None
                fusion, width = self._new_fusion(widths, chosen, GROWTH, f"fusion_{number}")
                fusions, widths = [*fusions, fusion], [width]
        self.convolutions, self.fusions = convolutions, fusions
        widths += [2 * EMBEDDING] * self.gafm
        name = "last_fusion" if self.fuses_each else "fusion"
        self.last_fusion, self.width = self._new_fusion(widths, self.last_fusion_units, LAST_GROWTH, name)

    def call(
        self, points: tf.Tensor, lengths: tf.Tensor | None = None, training: bool | None = None
    ) -> tf.Tensor:
        state = {"lengths": lengths, "training": training}
        points, extras = standardise(
            as_cloud("points", points, self.channels), lengths, self.align, self.normals
        )
        inputs = [tf.cast(points, self.compute_dtype)]
        if self.extra_norm is not None:
            inputs.append(normalise(self.extra_norm, extras, lengths, training))
        if self.moment_norm is not None:
            inputs.append(normalise(self.moment_norm, moments.local_moments(points, lengths), **state))
        neighbours = knn(points, self.k, lengths=lengths)
        embedded = self.embed(tf.concat(inputs, axis=-1), **state)
        context = [self.context(embedded, neighbours, points=points, **state)] if self.context else []

        maps = [self.convolutions[0](embedded, neighbours, **state)]
        for number, convolution in enumerate(self.convolutions[1:]):
            graph = knn(maps[-1], self.k, lengths=lengths) if self.dynamic_graph else neighbours
            maps.append(convolution(maps[-1], graph, **state))
            if self.fuses_each:
                maps = [_fuse(self.fusions[number], maps, **state)]
        return _fuse(self.last_fusion, [*maps, *context], **state)

    def _new_fusion(
        self, widths: list[int], chosen: int | None, growth: int, name: str
    ) -> tuple[EFFM | None, int]:
        """Returns the layer for `_fuse`, and the width that it gives."""
        if not self.effm:
            return None, sum(widths)
        chosen = chosen or (REVISION_1_FUSIONS[name] if self.revision == 1 else None)
        units = (chosen, chosen) if chosen else (sum(widths) + growth, growth)
        layer = EFFM(*units, revision=self.revision, name=name, dtype=self.dtype_policy)
        return built(layer, [(None, None, width) for width in widths]), sum(units)


def _fuse(fusion: EFFM | None, maps: list[tf.Tensor], **state: Any) -> tf.Tensor:
    return tf.concat(maps, axis=-1) if fusion is None else fusion(maps, **state)
