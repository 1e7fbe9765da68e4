from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from pcgat.layers.projection import Projection
from pcgat.models.base import PartModel, unpack
from pcgat.models.headed import HeadedModel
from pcgat.sampling import Sampling
from pcgat.settings import BackboneSettings, HeadSettings, SegmentationSettings
from pointcore.backend import register
from pointcore.layers.base import dense, sublayer
from pointcore.messages.errors import InputError, within
from pointcore.ops.padding import max_over_points
from pointcore.settings.signatures import documents

PAPER = SegmentationSettings()
CONVOLUTIONS = (64, 64, 64)
HEAD = (256, 128)


@register
@documents(BackboneSettings, HeadSettings, Sampling)
class PartSegmenter(PartModel, HeadedModel):
    """Gives each point a part (Figure 1b). With the two counts alone, the network of the paper.

    Args:
        num_parts: Parts of all categories together.
        num_categories: Kinds of shape.
        part_names, category_names: By default, their numbers.
        part_values: The label written to a file for each part. By default, its number.
        category_parts: The parts of each category, to which `predict` and the metrics keep.
        channels: As for `Classifier`.
        {settings}

    Call:
        inputs: A dict of `(batch, points, channels)` "points", `(batch,)` integer "category" and, for a
            padded batch, `(batch,)` "lengths". With one category, the points alone will do.
        lengths: Another way to pass those.
        return_features: Also returns the `(batch, points, width)` fused features.

    Returns:
        `(batch, points, num_parts)` logits.

    >>> inputs = {"points": tf.random.normal((2, 128, 3)), "category": tf.constant([0, 15])}
    >>> PartSegmenter(num_parts=50, num_categories=16)(inputs).shape
    TensorShape([2, 128, 50])
    """

    label_layers = ("logits", "from_category")

    def __init__(
        self,
        num_parts: int,
        num_categories: int = 1,
        *,
        part_names: Sequence[str] | None = None,
        part_values: Sequence[int] | None = None,
        category_names: Sequence[str] | None = None,
        category_parts: Sequence[Sequence[int]] | None = None,
        k: int = PAPER.k,
        gafm: bool = PAPER.gafm,
        effm: bool = PAPER.effm,
        dropout: float = PAPER.dropout,
        dynamic_graph: bool = PAPER.dynamic_graph,
        linear_edges: bool = PAPER.linear_edges,
        align: bool = PAPER.align,
        moments: bool = PAPER.moments,
        revision: int = PAPER.revision,
        channels: int | None = None,
        attributes: Sequence[str] = PAPER.attributes,
        num_points: int = PAPER.num_points,
        oversampling: int = PAPER.oversampling,
        up_axis: str = Sampling.up_axis,
        colour_range: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_labels(locals())
        self.assemble(locals(), convolution_units=CONVOLUTIONS, fusion_units=())

    def create_layers(self) -> None:
        self.convolutions, self.fusion = list(self.backbone.convolutions), self.backbone.last_fusion
        width = self.backbone.width
        # One layer on [features ‖ pooled ‖ one-hot], split so that a cloud's own terms are computed once.
        self.combine = sublayer(self, Projection, width, HEAD[0], name="combine")
        self.from_pooled = dense(self, width, HEAD[0], use_bias=False, name="from_pooled")
        self.from_category = dense(self, self.num_categories, HEAD[0], use_bias=False, name="from_category")
        self.create_head(HEAD[0], HEAD[1:], self.num_parts)

    def call(
        self,
        inputs: Any,
        lengths: tf.Tensor | None = None,
        return_features: bool = False,
        training: bool | None = None,
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        cloud, lengths = unpack(inputs, lengths)
        state = {"lengths": lengths, "training": training}
        features = self.backbone(cloud, **state)
        overall = self.from_pooled(max_over_points(features, lengths)) + self.from_category(
            self._one_hot(inputs)
        )
        logits = self.score(self.combine(features, shift=overall[:, None], **state), **state)
        return (logits, features) if return_features else logits

    def _one_hot(self, inputs: Any) -> tf.Tensor:
        if not isinstance(inputs, Mapping) or "category" not in inputs:
            if self.num_categories > 1:
                raise InputError('The input must be a dict of "points" and "category".')
            return tf.ones((1, 1))
        category = tf.reshape(tf.cast(inputs["category"], tf.int32), [-1])
        known = tf.get_static_value(category)
        for value in () if known is None else known:
            within("category", int(value), 0, self.num_categories - 1)
        return tf.one_hot(category, self.num_categories)
