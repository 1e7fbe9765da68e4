from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import tensorflow as tf

from pcgat.layers.projection import Projection
from pcgat.models.base import EMBEDDING, AttentionGraphNetwork, as_names, unpack
from pcgat.parts import as_category_parts
from pointcore.backend import register
from pointcore.errors import InputError, whole_number, within
from pointcore.layers.base import dense, sublayer
from pointcore.ops.padding import max_over_points

CONVOLUTIONS = (64, 64, 64)
FUSION = 128
HEAD = (256, 128)


@register
class PartSegmenter(AttentionGraphNetwork):
    """Gives each point a part (Figure 1b). With the two counts alone, the network of the paper.

    Args:
        num_parts: Parts of all categories together.
        num_categories: Kinds of shape.
        part_names, category_names: By default, their numbers.
        part_values: The label written to a file for each part. By default, its number.
        category_parts: The parts of each category, to which `predict` and the metrics keep.
        num_points, kwargs: The arguments of `AttentionGraphNetwork`.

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

    label_arguments = (
        "num_parts",
        "num_categories",
        "part_names",
        "part_values",
        "category_names",
        "category_parts",
    )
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
        num_points: int = 2048,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_points=num_points, **kwargs)
        self.num_parts = whole_number("num_parts", num_parts, 2)
        self.num_categories = whole_number("num_categories", num_categories)
        self.part_names = as_names("part_names", part_names, num_parts)
        self.part_values = tuple(map(int, as_names("part_values", part_values, num_parts)))
        self.category_names = as_names("category_names", category_names, num_categories)
        self.category_parts = category_parts and as_category_parts(category_parts, num_parts, num_categories)
        self.build_if_known()

    def create_layers(self) -> None:
        self.convolutions = [
            self.new_convolution(*step, f"convolution_{number}")
            for number, step in enumerate(pairwise((EMBEDDING, *CONVOLUTIONS)))
        ]
        self.fusion, width = self.new_fusion([*CONVOLUTIONS, *self.context_widths], FUSION, "fusion")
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
        features = self.encode(cloud, **state)
        overall = self.from_pooled(max_over_points(features, lengths)) + self.from_category(
            self._one_hot(inputs)
        )
        logits = self.score(self.combine(features, shift=overall[:, None], **state), **state)
        return (logits, features) if return_features else logits

    def encode(self, cloud: tf.Tensor, **state: Any) -> tf.Tensor:
        embedded, neighbours, context = self.begin(cloud, **state)
        maps = [self.convolutions[0](embedded, neighbours, **state)]
        for convolution in self.convolutions[1:]:
            maps.append(convolution(maps[-1], self.graph(maps[-1], neighbours, state["lengths"]), **state))
        return self.fuse(self.fusion, [*maps, *context], **state)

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
