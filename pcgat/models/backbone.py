from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from pcgat.layers import EFFM, GAFM, AGConv
from pcgat.layers.projection import Projection, batch_norm, normalise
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


@register
@documents(BackboneSettings)
class Backbone(Layer):
    """Gives each point of a shape its features: Figure 1 of the paper, up to the pooling.

    The paper gives no widths. The defaults are the classifier's, and meet its Table 5.

    Args:
        convolution_units: Width of each `AGConv`.
        fusion_units: Of the `EFFM` after each but the first (Figure 1a). With none, the last `EFFM` fuses
            every convolution's output at once (Figure 1b).
        last_fusion_units: Of the `EFFM` that adds the global features. Its output is twice as wide.
        normals: Channels 3 to 5 are normals, which `align` turns with the points.
        {settings}

    Call:
        points: `(batch, points, channels)` with x, y and z first, in any unit and place.
        lengths: `(batch,)` real rows of a padded batch.

    Returns:
        `(batch, points, width)`.

    >>> Backbone()(tf.random.normal((2, 64, 3))).shape
    TensorShape([2, 64, 512])
    """

    def __init__(
        self,
        convolution_units: Sequence[int] = (32, 64, 64, 128),
        fusion_units: Sequence[int] = (48, 64, 96),
        last_fusion_units: int = 256,
        *,
        normals: bool = False,
        k: int = PAPER.k,
        gafm: bool = PAPER.gafm,
        effm: bool = PAPER.effm,
        dynamic_graph: bool = PAPER.dynamic_graph,
        linear_edges: bool = PAPER.linear_edges,
        align: bool = PAPER.align,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.keep(BackboneSettings, locals())
        self.convolution_units, self.fusion_units = tuple(convolution_units), tuple(fusion_units)
        self.last_fusion_units, self.normals = last_fusion_units, normals
        if not convolution_units or len(fusion_units) not in (0, len(convolution_units) - 1):
            raise InputError(
                "`fusion_units` must be empty, or have one entry fewer than `convolution_units`."
            )

    def build(self, input_shape: Any) -> None:
        self.channels = channels = whole_number("channels", channels_of(input_shape, "points"), 3)
        # Colours may run to 65,535, and would drown the coordinates.
        self.extra_norm = batch_norm(self, channels - 3, "extra_norm") if channels > 3 else None
        self.embed = sublayer(self, Projection, channels, EMBEDDING, name="embed")
        self.context = sublayer(self, GAFM, EMBEDDING, EMBEDDING, name="context") if self.gafm else None
        fusions: list[EFFM | None] = []
        convolutions, widths = [], [EMBEDDING]
        for number, units in enumerate(self.convolution_units):
            options = {"linear_edges": self.linear_edges, "name": f"convolution_{number}"}
            convolutions.append(sublayer(self, AGConv, widths[-1], units, **options))
            widths = [*widths, units] if number else [units]
            if number and self.fusion_units:
                fusion, width = self._new_fusion(widths, self.fusion_units[number - 1], f"fusion_{number}")
                fusions, widths = [*fusions, fusion], [width]
        self.convolutions, self.fusions = convolutions, fusions
        widths += [2 * EMBEDDING] * self.gafm
        name = "last_fusion" if self.fusion_units else "fusion"
        self.last_fusion, self.width = self._new_fusion(widths, self.last_fusion_units, name)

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
        neighbours = knn(points, self.k, lengths=lengths)
        embedded = self.embed(tf.concat(inputs, axis=-1), **state)
        context = [self.context(embedded, neighbours, points=points, **state)] if self.context else []

        maps = [self.convolutions[0](embedded, neighbours, **state)]
        for number, convolution in enumerate(self.convolutions[1:]):
            graph = knn(maps[-1], self.k, lengths=lengths) if self.dynamic_graph else neighbours
            maps.append(convolution(maps[-1], graph, **state))
            if self.fusion_units:
                maps = [_fuse(self.fusions[number], maps, **state)]
        return _fuse(self.last_fusion, [*maps, *context], **state)

    def _new_fusion(self, widths: list[int], units: int, name: str) -> tuple[EFFM | None, int]:
        """Returns the layer for `_fuse`, and the width that it gives."""
        if not self.effm:
            return None, sum(widths)
        layer = EFFM(units, name=name, dtype=self.dtype_policy)
        return built(layer, [(None, None, width) for width in widths]), 2 * units


def _fuse(fusion: EFFM | None, maps: list[tf.Tensor], **state: Any) -> tf.Tensor:
    return tf.concat(maps, axis=-1) if fusion is None else fusion(maps, **state)
