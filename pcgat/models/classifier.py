from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from pcgat.models.base import EMBEDDING, AttentionGraphNetwork, as_names, unpack
from pointcore.backend import register
from pointcore.errors import whole_number
from pointcore.ops.padding import max_over_points

# The paper gives no widths. These meet its Table 5: 1.97 M parameters and 57% of DGCNN's operations.
CONVOLUTIONS = (32, 64, 64, 128)
FUSIONS = (48, 64, 96)
LAST_FUSION = 256
HEAD = (1024, 1024)


@register
class Classifier(AttentionGraphNetwork):
    """Classifies shapes (Figure 1a). With `num_classes` alone, the network of the paper.

    Yang, Wang, Wei and Yu, "A feature fusion-based attention graph convolutional network for 3D
    classification and segmentation", Electronic Research Archive 31(12), 2023.

    Args:
        num_classes: Number of classes.
        class_names: Their names. By default, their numbers.
        kwargs: The arguments of `AttentionGraphNetwork`.

    Call:
        inputs: `(batch, points, channels)` with x, y and z first, in any unit and place. Or a dict of
            those "points" and their "lengths".
        lengths: `(batch,)` real rows of a padded batch.
        return_features: Also returns the `(batch, points, width)` features before pooling.

    Returns:
        `(batch, num_classes)` logits.

    >>> Classifier(num_classes=40)(tf.random.normal((2, 128, 3))).shape
    TensorShape([2, 40])
    """

    label_arguments = ("num_classes", "class_names")
    label_layers = ("logits",)

    def __init__(self, num_classes: int, *, class_names: Sequence[str] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_classes = whole_number("num_classes", num_classes, 2)
        self.class_names = as_names("class_names", class_names, num_classes)
        self.build_if_known()

    def create_layers(self) -> None:
        width = CONVOLUTIONS[0]
        self.first = self.new_convolution(EMBEDDING, width, "convolution_0")
        convolutions, fusions = [], []
        for number, (units, fused) in enumerate(zip(CONVOLUTIONS[1:], FUSIONS, strict=True), 1):
            convolutions.append(self.new_convolution(width, units, f"convolution_{number}"))
            fusion, width = self.new_fusion([width, units], fused, f"fusion_{number}")
            fusions.append(fusion)
        self.convolutions, self.fusions = convolutions, fusions
        self.last_fusion, width = self.new_fusion([width, *self.context_widths], LAST_FUSION, "last_fusion")
        self.create_head(width, HEAD, self.num_classes)

    def call(
        self,
        inputs: Any,
        lengths: tf.Tensor | None = None,
        return_features: bool = False,
        training: bool | None = None,
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        cloud, lengths = unpack(inputs, lengths)
        features = self.encode(cloud, lengths=lengths, training=training)
        pooled = max_over_points(features, lengths)[:, None]
        logits = self.score(pooled, lengths=None, training=training)[:, 0]
        return (logits, features) if return_features else logits

    def encode(self, cloud: tf.Tensor, **state: Any) -> tf.Tensor:
        embedded, neighbours, context = self.begin(cloud, **state)
        features = self.first(embedded, neighbours, **state)
        for convolution, fusion in zip(self.convolutions, self.fusions, strict=True):
            local = convolution(features, self.graph(features, neighbours, state["lengths"]), **state)
            features = self.fuse(fusion, [features, local], **state)
        return self.fuse(self.last_fusion, [features, *context], **state)
