"""A user's own Keras model as a classifier or a segmenter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from pcgat.calibration import Calibration
from pcgat.models.base import ClassModel, PartModel, ShapeModel, unpack
from pcgat.models.standardising import standardise
from pcgat.sampling import Sampling
from pcgat.settings import BackboneSettings, PoseSettings, SegmentationSettings
from pointcore.backend import register
from pointcore.messages.errors import InputError
from pointcore.models.custom import CustomModel, repeat_rows
from pointcore.ops.tensors import as_cloud, size
from pointcore.settings.signatures import documents


class CustomShapeModel(CustomModel, ShapeModel):
    """Centres and scales each cloud, and fills a short one with repeats of its points."""

    data_arguments = (*ShapeModel.data_arguments, "align")

    def adopt(self, arguments: Mapping[str, Any], usual_points: int) -> tuple[int, ...]:
        """Takes the constructor's arguments, and returns the shape of the network's output for one cloud."""
        self.hold(arguments["network"])
        self.align = bool(arguments["align"])
        demanded, channels = self.input_sizes()
        self.keep_sampling(
            {**arguments, "num_points": arguments["num_points"] or demanded or usual_points}, channels or 3
        )
        example = ShapeModel.example_input(self)
        self.takes_category = False
        try:
            output = self.probe(example)
        except InputError:
            if not isinstance(self, PartModel):
                raise
            self.takes_category = True
            output = self.probe({"points": example, "category": np.zeros(1, np.int32)})
        self.gives_probabilities = bool((output >= 0).all() and np.allclose(output.sum(-1), 1, atol=1e-2))
        return output.shape

    def fixed_arguments(self) -> dict[str, Any]:
        counts = {"num_points": self.num_points, "fewest_points": 0}
        return super().fixed_arguments() | (counts if self.input_sizes()[0] else {})

    def call(self, inputs: Any, lengths: tf.Tensor | None = None, training: bool | None = None) -> tf.Tensor:
        cloud, lengths = unpack(inputs, lengths)
        cloud = tf.concat(
            standardise(as_cloud("points", cloud, self.channels), lengths, self.align, self.has_normals),
            axis=-1,
        )
        if lengths is not None:
            cloud = repeat_rows(cloud, lengths, size(cloud, 1))
        given = {"points": cloud, "category": inputs["category"]} if self.takes_category else cloud
        scores = tf.cast(self.network(given, training=training), tf.float32)
        return tf.math.log(scores + 1e-30) if self.gives_probabilities else scores


@register
@documents(Sampling, BackboneSettings, PoseSettings, Calibration)
class CustomClassifier(CustomShapeModel, ClassModel):
    """Makes any Keras model from `(batch, N, channels)` to `(batch, classes)` a classifier.

    `predict`, `train`, `evaluate` and `export` do this themselves. Use it to name the classes of a network
    that you trained yourself, and to say how it was sampled.

    Args:
        network: It gets clouds that are centred and at radius 1, and gives logits or probabilities.
        num_classes: None is what the network gives.
        class_names: By default, their numbers.
        {settings}
    """

    data_arguments = (*ClassModel.data_arguments, "align")
    contract = "A classifier must map (batch, N, channels) to (batch, classes)"

    def __init__(
        self,
        network: Any,
        num_classes: int | None = None,
        *,
        class_names: Sequence[str] | None = None,
        attributes: Sequence[str] = Sampling.attributes,
        num_points: int | None = None,
        oversampling: int = Sampling.oversampling,
        up_axis: str = Sampling.up_axis,
        colour_range: int | None = None,
        align: bool = BackboneSettings.align,
        any_pose: bool = PoseSettings.any_pose,
        temperature: float = Calibration.temperature,
        unknown_below: float | None = Calibration.unknown_below,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        shape = self.adopt(locals(), Sampling.num_points)
        if shape != (1, num_classes or shape[-1]):
            raise self.breach(
                f"it gave {shape} for one cloud" + f" of {num_classes} classes" * bool(num_classes)
            )
        self.keep_labels(locals() | {"num_classes": shape[-1]})


@register
@documents(Sampling, BackboneSettings)
class CustomPartSegmenter(CustomShapeModel, PartModel):
    """Makes any Keras model from `(batch, N, channels)` to `(batch, N, parts)` a segmenter.

    Args:
        network: As for `CustomClassifier`. It may take a dict of "points" and `(batch,)` int32 "category".
        num_parts: None is what the network gives.
        num_categories, part_names, part_values, category_names, category_parts: As for `PartSegmenter`.
        {settings}
    """

    contract = "A segmenter must map (batch, N, channels) to (batch, N, parts)"

    def __init__(
        self,
        network: Any,
        num_parts: int | None = None,
        num_categories: int = 1,
        *,
        part_names: Sequence[str] | None = None,
        part_values: Sequence[int] | None = None,
        category_names: Sequence[str] | None = None,
        category_parts: Sequence[Sequence[int]] | None = None,
        attributes: Sequence[str] = Sampling.attributes,
        num_points: int | None = None,
        oversampling: int = Sampling.oversampling,
        up_axis: str = Sampling.up_axis,
        colour_range: int | None = None,
        align: bool = BackboneSettings.align,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        shape = self.adopt(locals(), SegmentationSettings.num_points)
        if shape != (1, self.num_points, num_parts or shape[-1]):
            raise self.breach(
                f"it gave {shape} for {self.num_points} points" + f" of {num_parts} parts" * bool(num_parts)
            )
        self.keep_labels(locals() | {"num_parts": shape[-1]})
