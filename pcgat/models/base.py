"""What pcgat's tasks ask of a model, and the labels that it names."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from pcgat.calibration import Calibration
from pcgat.parts import as_category_parts
from pcgat.sampling import Sampling
from pcgat.settings import PoseSettings
from pointcore.io.names import NORMAL
from pointcore.messages.errors import InputError, whole_number
from pointcore.models.base import PresetModel


class ShapeModel(PresetModel):
    """A network, with the settings by which `predict` samples a cloud for it.

    It is called on a dict of "points", `(batch, num_points, channels)`, and takes `lengths` for padding.
    """

    align: bool
    channels: Any
    data_arguments = tuple(Sampling.names())

    def keep_sampling(self, arguments: Mapping[str, Any], channels: int | None) -> None:
        self.keep(Sampling, arguments)
        self.channels = 3 + len(self.attributes) if self.attributes else channels

    @property
    def sampling(self) -> Sampling:
        return Sampling.pick({name: getattr(self, name) for name in Sampling.names()})

    @property
    def needs_up_axis(self) -> bool:
        return not self.align

    @property
    def has_normals(self) -> bool:
        return tuple(self.attributes[:3]) == NORMAL

    def example_input(self) -> Any:
        return (
            np.random.default_rng(0).normal(size=(1, self.num_points, self.channels or 3)).astype(np.float32)
        )


class ClassModel(ShapeModel):
    """Gives `(batch, num_classes)` logits."""

    task = "classification"
    calibrated_arguments = tuple(Calibration.names())
    # A new head has not learned to tell upright objects from others, so it starts without `any_pose`.
    label_arguments = ("num_classes", "class_names", "any_pose", *calibrated_arguments)
    data_arguments = (*ShapeModel.data_arguments, "any_pose")

    def keep_labels(self, arguments: Mapping[str, Any]) -> None:
        self.num_classes = whole_number("num_classes", arguments["num_classes"], 2)
        self.class_names = _as_names("class_names", arguments["class_names"], self.num_classes)
        self.keep(PoseSettings, arguments)
        self.keep(Calibration, arguments)

    @property
    def needs_up_axis(self) -> bool:
        return super().needs_up_axis and not self.any_pose


class PartModel(ShapeModel):
    """Also reads a `(batch,)` "category" from its input, and gives `(batch, points, num_parts)` logits."""

    task = "segmentation"
    label_arguments = (
        "num_parts",
        "num_categories",
        "part_names",
        "part_values",
        "category_names",
        "category_parts",
    )

    def keep_labels(self, arguments: Mapping[str, Any]) -> None:
        self.num_parts = parts = whole_number("num_parts", arguments["num_parts"], 2)
        self.num_categories = categories = whole_number("num_categories", arguments["num_categories"])
        self.part_names = _as_names("part_names", arguments["part_names"], parts)
        self.part_values = tuple(map(int, _as_names("part_values", arguments["part_values"], parts)))
        self.category_names = _as_names("category_names", arguments["category_names"], categories)
        groups = arguments["category_parts"]
        self.category_parts = groups and as_category_parts(groups, parts, categories)

    def example_input(self) -> Any:
        return {"points": super().example_input(), "category": np.zeros(1, np.int32)}


def unpack(inputs: Any, lengths: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor | None]:
    """Returns the points and lengths, which `fit` can only pass together in a dict."""
    if isinstance(inputs, Mapping):
        return inputs["points"], inputs.get("lengths", lengths)
    return inputs, lengths


def _as_names(argument: str, names: Sequence[object] | None, count: int) -> tuple[str, ...]:
    texts = tuple(map(str, range(count) if names is None else names))
    if len(texts) != count:
        raise InputError(f"`{argument}` has {len(texts)} entries, not {count}.")
    return texts
