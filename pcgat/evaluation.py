"""Scores a classifier or segmenter on a split, through the same path as `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcgat import metrics
from pcgat.conventions import NO_LABEL
from pcgat.data.catalogue import PART, SPLIT_NAMES, TEST, VALIDATION, Catalogue, Shape
from pcgat.data.layouts import open_catalogue
from pcgat.models.part_segmenter import PartSegmenter
from pcgat.prediction import ModelLike, Predictor, resolve_model
from pointcore.atomic import PathLike
from pointcore.errors import InputError, one_of
from pointcore.plots.charts import draw_confusion_matrix
from pointcore.progress import progress_bar


@dataclass(frozen=True)
class Evaluation:
    """A model's figures on one split.

    Attributes:
        split: The split that was scored.
        mean: Overall and mean class accuracy, or instance and category mIoU.
        classes: For each class or category present, its number of "shapes" and its "accuracy" or "miou".
        labels: The model's classes or parts.
        confusion: Shapes, or points, by true label (rows) and predicted label.
    """

    split: str
    mean: dict[str, float]
    classes: dict[str, dict[str, float]]
    labels: list[str]
    confusion: np.ndarray

    def draw_confusion(self, path: PathLike) -> None:
        draw_confusion_matrix(path, self.confusion, self.labels)


def evaluate(
    data: PathLike | None,
    model: ModelLike,
    split: str | None = None,
    up_axis: str | None = None,
    progress: bool = False,
) -> Evaluation:
    """Predicts each shape once, without voting. A segmenter is scored on all of a shape's points.

    Args:
        data: As for `data.load`. Its classes and parts are matched to the model's by name.
        model: As for `predict`.
        split: None is "test" if the data has one, and "validation" if not.
        up_axis: Of the data. None is the layout's, or else the model's.
    """
    network = resolve_model(model)
    with_parts = isinstance(network, PartSegmenter)
    catalogue = open_catalogue(data, with_parts)
    split = SPLIT_NAMES[
        one_of("split", split or (TEST if catalogue.splits.get(TEST) else VALIDATION), SPLIT_NAMES)
    ]
    shapes = catalogue.shapes(split)
    predictor = Predictor(network, len(shapes), up_axis or catalogue.up_axis)
    groups = list(network.category_names if with_parts else network.class_names)
    labels = list(network.part_names) if with_parts else groups
    numbers = [_numbers([catalogue.names[shape.label]], groups, shape, "category")[0] for shape in shapes]
    overall, by_group = metrics.for_labels(
        len(groups), (network.category_parts or catalogue.category_parts) if with_parts else ()
    )

    confusion = np.zeros((len(labels), len(labels)), np.int64)
    with progress_bar("Evaluating", len(shapes), "shape", progress) as bar:
        for shape, number in zip(shapes, numbers, strict=True):
            true, predicted = _true_and_predicted(predictor, catalogue, shape, number, labels)
            np.add.at(confusion, (true, predicted), 1)
            scores = np.eye(len(labels), dtype=np.float32)[predicted]
            for metric in (overall, by_group):
                metric.update_state(true[None], scores[None])
            bar.update()
    rows = zip(groups, by_group.counts.numpy(), by_group.per_group().numpy(), strict=True)
    figure = "miou" if with_parts else "accuracy"
    classes = {name: {"shapes": int(count), figure: float(score)} for name, count, score in rows if count}
    return Evaluation(
        split, {m.name: float(m.result()) for m in (overall, by_group)}, classes, labels, confusion
    )


def _true_and_predicted(
    predictor: Predictor, catalogue: Catalogue, shape: Shape, number: int, labels: list[str]
) -> tuple[Any, Any]:
    cloud = catalogue.read(shape)
    if not catalogue.category_parts:
        return np.array(number), np.array(labels.index(predictor(cloud, shape.source, None).class_name))
    present, places = np.unique(cloud.attributes[PART], return_inverse=True)
    true = np.array(_numbers([catalogue.part_names[part] for part in present], labels, shape, "part"))[places]
    predicted = predictor.segment(cloud, shape.source, number).parts
    return true[predicted != NO_LABEL], predicted[predicted != NO_LABEL]


def _numbers(names: Sequence[str], known: list[str], shape: Shape, kind: str) -> list[int]:
    for name in names:
        if name not in known:
            raise InputError(f"{shape.source} has the {kind} {name!r}, which the model does not know.")
    return [known.index(name) for name in names]
