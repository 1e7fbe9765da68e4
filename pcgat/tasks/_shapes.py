"""What the tasks on single shapes share: their data, training, scoring and work on files."""

import functools
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pcgat import losses
from pcgat.conventions import upright
from pcgat.data.catalogue import TRAIN, VALIDATION, Catalogue, Shape
from pcgat.data.examples import examples, sampling_for
from pcgat.data.pools import Pools
from pcgat.evaluation import score_split
from pcgat.metrics import GroupedMean
from pcgat.models.base import ShapeModel, unpack
from pcgat.pipeline import LibraryPipeline
from pcgat.poses import axes_around
from pcgat.settings import ClassPredictionSettings, EvaluationSettings, ShapeSettings
from pointcore.files import atomic, outputs
from pointcore.files.atomic import PathLike
from pointcore.files.jobs import FileJob, FileReport
from pointcore.geometry.scans import valid_rows
from pointcore.io.cloud import PointCloud
from pointcore.io.mesh import read_cloud_or_mesh
from pointcore.messages.errors import InputError
from pointcore.plots.clouds import draw_labelled
from pointcore.tasks.protocol import Scores, Task, TrainingPlan

# An export passes its check if its probabilities are this near the library's.
SERVED_TOLERANCE = 0.01


class ShapeTask(Task):
    """A subclass says what its labels are, and what follows the network.

    Attributes:
        figure: The name of the score of each class or category.
    """

    command = "predict"
    evaluation_settings = EvaluationSettings
    figure: ClassVar[str]

    def catalogue(self, data: PathLike | None) -> Catalogue:
        raise NotImplementedError

    def label_arguments(self, catalogue: Catalogue) -> dict[str, Any]:
        """Returns the model's arguments that follow from the data's labels."""
        raise NotImplementedError

    def names(self, model: Any) -> tuple[list[str], list[str]]:
        """Returns what a shape can be, and what the model chooses among."""
        raise NotImplementedError

    def metrics(self, model_labels: dict[str, Any], catalogue: Catalogue) -> list[GroupedMean]:
        """Returns the mean over shapes, then the mean over classes or categories."""
        raise NotImplementedError

    def predict(self, pipeline: LibraryPipeline, cloud: PointCloud, source: str, settings: Any) -> Any:
        raise NotImplementedError

    def true_and_predicted(
        self, pipeline: LibraryPipeline, catalogue: Catalogue, shape: Shape, group: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns a shape's labels, as the model numbers them. `group` is its class or category."""
        raise NotImplementedError

    def plan_training(self, data: PathLike | None, settings: ShapeSettings, parent: Any) -> TrainingPlan:
        catalogue = self.catalogue(data)
        catalogue = catalogue.with_all_for_training() if settings.train_on_all else catalogue
        settings = replace(settings, up_axis=settings.up_axis or catalogue.up_axis or "z")
        sampling = sampling_for(catalogue, settings, parent and parent.sampling)
        training, validation = (
            Pools(catalogue, split, sampling, str(settings.up_axis), settings.cache_dir)
            for split in (TRAIN, VALIDATION)
        )
        labels = self.label_arguments(catalogue)
        loss = losses.CrossEntropy(settings.label_smoothing, catalogue.category_parts)
        metrics = self.metrics(labels, catalogue)
        channels = {"channels": 3 + len(sampling.attributes)}
        plan = TrainingPlan(
            settings,
            labels | vars(sampling) | channels,
            loss,
            metrics,
            examples(training, settings),
            examples(validation, None),
            _show,
            best_by=metrics[0].name,
            best_is_last=settings.train_on_all,
            sizes_in=functools.partial(_sizes_in, settings),
        )
        return self.adapted(plan, training, validation)

    def adapted(self, plan: TrainingPlan, training: Pools, validation: Pools) -> TrainingPlan:
        """Returns the plan with what the task's own settings change."""
        return plan

    def evaluate(self, model: ShapeModel, data: PathLike | None, settings: EvaluationSettings) -> Scores:
        picture = settings.preview or atomic.unused_path("confusion", ".png")
        outputs.check(picture, outputs.PICTURE)
        result = score_split(self, model, data, settings, progress=True)
        result.draw_confusion(picture)
        lines = [*result.lines(), f"Drew the confusion matrix in {picture}"]
        return Scores(lines, vars(result) | {"confusion": result.confusion.tolist()})


@dataclass(frozen=True, kw_only=True)
class FileResult(FileReport):
    """What was predicted for one file.

    Attributes:
        shares: Each class's probability, or the share of the points in each part, largest first.
        assumed_up_axis: The model's own, if none was given and the answer depends on it.
        is_unknown: The object seems to be of none of the classes.
    """

    SHOWN_CLASSES: ClassVar[int] = 3

    shares: dict[str, float]
    assumed_up_axis: str | None = None
    is_unknown: bool = False

    def results(self) -> list[str]:
        shares = list(self.shares.items())[: None if self.output else self.SHOWN_CLASSES]
        listed = ", ".join(f"{name} {share:.1%}" for name, share in shares)
        line = f"{self.input}: " + (f"unknown (nearest: {listed})" if self.is_unknown else listed)
        line += f" (assuming --up_axis={self.assumed_up_axis})" if self.assumed_up_axis else ""
        return [line, f"Wrote {self.output.resolve()}"] if self.output else [line]


class ShapeJob(FileJob):
    """Reads a file and predicts. A subclass says what to make of the prediction."""

    ending = ""
    formats: Collection[str] = ()
    report_type = FileResult

    def __init__(
        self, task: ShapeTask, model: ShapeModel, settings: ClassPredictionSettings, count: int
    ) -> None:
        self.task, self.settings, self.pipeline = (
            task,
            settings,
            LibraryPipeline(model, settings.up_axis, count),
        )

    def __call__(self, source: Path, target: Path | None) -> FileResult:
        cloud = read_cloud_or_mesh(source, self.settings.columns)
        prediction = self.task.predict(self.pipeline, cloud, str(source), self.settings)
        is_assumed = self.settings.up_axis is None and self.pipeline.model.needs_up_axis
        assumed = self.pipeline.up_axis if is_assumed else None
        result = FileResult(
            input=source, output=target, notes=cloud.notes, shares={}, assumed_up_axis=assumed
        )
        return self.finish(cloud, prediction, result)

    def finish(self, cloud: PointCloud, prediction: Any, result: FileResult) -> FileResult:
        raise NotImplementedError

    def draw(self, cloud: PointCloud, labels: np.ndarray, names: Sequence[str], up: Any = None) -> None:
        if self.settings.preview:
            rows = valid_rows(cloud.points)
            turn = upright(self.pipeline.up_axis, "z") if up is None else axes_around(np.array(up)).T
            points = cloud.points[rows] @ turn
            draw_labelled(self.settings.preview, points, labels[rows], list(names))


def as_point_cloud(cloud: Any, model: ShapeModel) -> tuple[PointCloud, str]:
    """Returns what `predict` was given as a cloud, and its name for messages."""
    if isinstance(cloud, str | os.PathLike):
        return read_cloud_or_mesh(Path(cloud)), str(cloud)
    if not isinstance(cloud, PointCloud):
        rows, channels = np.asarray(cloud), 3 + len(model.attributes)
        if rows.ndim != 2 or rows.shape[1] != channels:
            raise InputError(f"`cloud` must have shape (N, {channels}), not {rows.shape}.")
        cloud = PointCloud(rows[:, :3], dict(zip(model.attributes, rows[:, 3:].T, strict=True)))
    return cloud, "The cloud"


def mismatch(errors: np.ndarray) -> str | None:
    """Says how far an export's probabilities are from the library's, if that is too far."""
    return (
        None
        if errors.mean() < SERVED_TOLERANCE
        else f"its probabilities are {errors.mean():.2g} from the model's"
    )


def _sizes_in(settings: ShapeSettings, epoch: int) -> list[int]:
    """Returns the point counts that an epoch's steps take in turn."""
    sizes = [settings.num_points]
    fewest = max(settings.fewest_points or sizes[0], settings.k)
    while sizes[-1] > fewest:
        sizes.append(max(sizes[-1] // 2, fewest))
    return sizes if epoch >= settings.epochs - settings.mixed_epochs else sizes[-1:]


def _show(inputs: Any, labels: np.ndarray, logits: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    points = unpack(inputs, None)[0][..., :3]
    return {
        name: (points, np.broadcast_to(values.reshape(len(points), -1), points.shape[:2]))
        for name, values in (("predicted", logits.argmax(axis=-1)), ("truth", labels))
    }
