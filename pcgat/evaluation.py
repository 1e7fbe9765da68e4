"""Scores a classifier or segmenter on a split, through the same path as `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pcgat.data.catalogue import SPLIT_NAMES, TEST, VALIDATION, Shape
from pcgat.models.base import ShapeModel
from pcgat.pipeline import LibraryPipeline
from pcgat.settings import EvaluationSettings
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import InputError, one_of
from pointcore.messages.progress import progress_bar
from pointcore.messages.tables import table
from pointcore.plots.charts import draw_confusion_matrix


@dataclass(frozen=True)
class Evaluation:
    """A model's figures on one split.

    Attributes:
        split: The split that was scored.
        mean: Overall and mean class accuracy, or instance and category mIoU, or the mean of `files`.
        classes: For each class or category present, its number of "shapes" and its "accuracy" or "miou".
            For scenes, its "points" and "iou".
        labels: The model's classes or parts.
        confusion: Shapes, or points, by true label (rows) and predicted label.
        files: For scenes, each one's "accuracy", "miou" and, for LAS, "classified_miou" and "ground_error".
    """

    split: str
    mean: dict[str, float]
    classes: dict[str, dict[str, float]]
    labels: list[str]
    confusion: np.ndarray
    files: dict[str, dict[str, float]] = field(default_factory=dict)

    def lines(self) -> list[str]:
        by_file = table("file", _cells(self.files)) if len(self.files) > 1 else []
        means = [f"{name}: {value:.2%}" for name, value in self.mean.items()]
        return [*by_file, *table(self.split, _cells(self.classes)), *means]

    def draw_confusion(self, path: PathLike) -> None:
        draw_confusion_matrix(path, self.confusion, self.labels)


def _cells(rows: dict[str, dict[str, float]]) -> list[tuple[str, dict[str, str]]]:
    columns = dict.fromkeys(column for row in rows.values() for column in row)

    def cell(value: float | None) -> str:
        return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.1%}"

    return [(name, {column: cell(row.get(column)) for column in columns}) for name, row in rows.items()]


def score_split(
    task: Any, model: ShapeModel, data: PathLike | None, settings: EvaluationSettings, progress: bool
) -> Evaluation:
    """Predicts each shape of a split once. `task` is the model's `ShapeTask`."""
    catalogue = task.catalogue(data)
    split = settings.split or (TEST if catalogue.splits.get(TEST) else VALIDATION)
    split = SPLIT_NAMES[one_of("split", split, SPLIT_NAMES)]
    shapes = catalogue.shapes(split)
    pipeline = LibraryPipeline(model, settings.up_axis or catalogue.up_axis, len(shapes))
    groups, labels = task.names(model)
    numbers = [numbers_of([catalogue.names[shape.label]], groups, shape, "category")[0] for shape in shapes]
    overall, by_group = task.metrics(model.arguments(), catalogue)

    confusion = np.zeros((len(labels), len(labels)), np.int64)
    with progress_bar("Evaluating", len(shapes), "shape", progress) as bar:
        for shape, number in zip(shapes, numbers, strict=True):
            true, predicted = task.true_and_predicted(pipeline, catalogue, shape, number)
            np.add.at(confusion, (true, predicted), 1)
            scores = np.eye(len(labels), dtype=np.float32)[predicted]
            for metric in (overall, by_group):
                metric.update_state(true[None], scores[None])
            bar.update()
    rows = zip(groups, by_group.counts.numpy(), by_group.per_group().numpy(), strict=True)
    classes = {
        name: {"shapes": int(count), task.figure: float(score)} for name, count, score in rows if count
    }
    return Evaluation(
        split, {m.name: float(m.result()) for m in (overall, by_group)}, classes, labels, confusion
    )


def numbers_of(names: Sequence[str], known: list[str], shape: Shape, kind: str) -> list[int]:
    """Matches a shape's labels to the model's by name."""
    for name in names:
        if name not in known:
            raise InputError(f"{shape.source} has the {kind} {name!r}, which the model does not know.")
    return [known.index(name) for name in names]
