"""What the tasks on single shapes share: their data, training, scoring and work on files."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pcgat import losses
from pcgat.conventions import upright
from pcgat.data.catalogue import TRAIN, VALIDATION, Catalogue, Shape
from pcgat.data.examples import examples, sampling_for
from pcgat.data.pools import Pools
from pcgat.evaluation import Evaluation, score_split
from pcgat.metrics import GroupedMean
from pcgat.models.base import ShapeModel, unpack
from pcgat.pipeline import LibraryPipeline
from pcgat.poses import axes_around
from pcgat.results import FileResult
from pcgat.settings import ClassPredictionSettings, EvaluationSettings, ShapeSettings
from pcgat.tasks._labelling import LabellingTask
from pointcore.files.atomic import PathLike
from pointcore.files.jobs import FileJob
from pointcore.geometry.scans import valid_rows
from pointcore.io.cloud import PointCloud
from pointcore.io.mesh import read_cloud_or_mesh
from pointcore.plots.clouds import draw_labelled
from pointcore.tasks.protocol import TrainingPlan


class ShapeTask(LabellingTask):
    """A subclass says what its labels are, and what follows the network.

    Attributes:
        figure: The name of the score of each class or category.
    """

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

    def read(self, path: Path) -> PointCloud:
        return read_cloud_or_mesh(path)

    def predict_cloud(self, model: Any, cloud: PointCloud, source: str, settings: Any, progress: bool) -> Any:
        return self.predict(LibraryPipeline(model, settings.up_axis), cloud, source, settings)

    def score(self, model: Any, data: PathLike | None, settings: Any, progress: bool) -> Evaluation:
        return score_split(self, model, data, settings, progress)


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

    def __call__(self, source: Path, target: Path | None, tile: object = None) -> FileResult:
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
