from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from pcgat.calibration import Calibration
from pcgat.models.base import ClassModel, unpack
from pcgat.models.headed import HeadedModel
from pcgat.sampling import Sampling
from pcgat.settings import BackboneSettings, ClassificationSettings, HeadSettings, PoseSettings
from pointcore.backend import register
from pointcore.ops.padding import max_over_points
from pointcore.settings.signatures import documents

PAPER = ClassificationSettings()
# By revision. With the backbone's widths, this gives the 1.97 M parameters of the paper's Table 5.
HEADS = {1: (1024, 1024), 2: (1024, 960)}


@register
@documents(BackboneSettings, HeadSettings, Sampling, PoseSettings, Calibration)
class Classifier(ClassModel, HeadedModel):
    """Classifies shapes (Figure 1a). With `num_classes` alone, the network of the paper.

    Yang, Wang, Wei and Yu, "A feature fusion-based attention graph convolutional network for 3D
    classification and segmentation", https://doi.org/10.3934/era.2023373.

    `Classifier.from_preset("pcgat_objects", num_classes=3)` puts a new head on a trained backbone.

    Args:
        num_classes: Number of classes.
        class_names: Their names. By default, their numbers.
        channels: Input channels, from 3. None takes them from `attributes`, or else from the first input.
        {settings}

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

    label_layers = ("logits",)

    def __init__(
        self,
        num_classes: int,
        *,
        class_names: Sequence[str] | None = None,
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
        any_pose: bool = PAPER.any_pose,
        temperature: float = Calibration.temperature,
        unknown_below: float | None = Calibration.unknown_below,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_labels(locals())
        self.assemble(locals())

    def create_layers(self) -> None:
        self.first, *self.convolutions = self.backbone.convolutions
        self.fusions, self.last_fusion = list(self.backbone.fusions), self.backbone.last_fusion
        self.create_head(self.backbone.width, HEADS[self.revision], self.num_classes)

    def call(
        self,
        inputs: Any,
        lengths: tf.Tensor | None = None,
        return_features: bool = False,
        training: bool | None = None,
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        cloud, lengths = unpack(inputs, lengths)
        features = self.backbone(cloud, lengths=lengths, training=training)
        pooled = max_over_points(features, lengths)[:, None]
        logits = self.score(pooled, lengths=None, training=training)[:, 0]
        return (logits, features) if return_features else logits
