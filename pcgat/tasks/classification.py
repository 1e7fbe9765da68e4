"""The task of giving a shape its class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from pcgat import metrics
from pcgat.calibration import calibrated
from pcgat.conventions import upright_order
from pcgat.data.catalogue import Catalogue, Shape
from pcgat.data.examples import balanced
from pcgat.data.layouts import open_catalogue
from pcgat.data.objects import upright_examples, with_rejects
from pcgat.data.pools import Pools
from pcgat.losses import CrossEntropy
from pcgat.models.base import ClassModel
from pcgat.models.classifier import Classifier
from pcgat.models.custom import CustomClassifier
from pcgat.pipeline import GraphPipeline, LibraryPipeline, Pipeline
from pcgat.results import FileResult, mismatch
from pcgat.settings import ClassificationSettings, ClassPredictionSettings
from pcgat.tasks._shapes import ShapeJob, ShapeTask
from pcgat.voting import vote_over_poses
from pointcore.export import requests
from pointcore.files.atomic import PathLike
from pointcore.io.cloud import PointCloud
from pointcore.tasks.protocol import Arrays, Serving, TrainingPlan
from pointcore.tasks.registry import register_task

UNKNOWN = "unknown"


@dataclass(frozen=True)
class ClassPrediction:
    """A cloud's class.

    Attributes:
        probabilities: Of every class by name, the likeliest first. They add up to 1, even if it is unknown.
        is_unknown: The object seems to be of none of them.
        up: The unit direction that a model with `any_pose` took to be up.
    """

    probabilities: dict[str, float]
    is_unknown: bool = False
    up: tuple[float, ...] | None = None

    @property
    def class_name(self) -> str:
        """The likeliest class, or "unknown"."""
        return UNKNOWN if self.is_unknown else next(iter(self.probabilities))


class Verdict(NamedTuple):
    """A cloud's `(classes,)` probabilities, whether it is unknown, and what is up in the model's axes."""

    probabilities: Any
    is_unknown: Any = False
    up: Any = None


def classify(pipeline: Pipeline, table: Any, source: str) -> Verdict:
    """Takes an `(N, channels)` cloud."""
    inputs, model, xp = pipeline.sample(table, source)[2], pipeline.model, pipeline.xp
    if not model.any_pose:
        return Verdict(xp.softmax(pipeline.logits(inputs[None, : model.num_points])[0]))
    vote = vote_over_poses(pipeline, inputs)
    is_unknown = model.unknown_below is not None and vote.odds < model.unknown_below
    return Verdict(xp.softmax(vote.logits / model.temperature), is_unknown, vote.up)


@register_task
class Classification(ShapeTask):
    name = ClassModel.task
    model = Classifier
    custom_model = CustomClassifier
    settings = ClassificationSettings
    file_settings = ClassPredictionSettings
    figure = "accuracy"

    def catalogue(self, data: PathLike | None) -> Catalogue:
        return open_catalogue(data, with_parts=False)

    def label_arguments(self, catalogue: Catalogue) -> dict[str, Any]:
        return {"num_classes": len(catalogue.names), "class_names": catalogue.names}

    def names(self, model: ClassModel) -> tuple[list[str], list[str]]:
        return list(model.class_names), list(model.class_names)

    def metrics(self, model_labels: dict[str, Any], catalogue: Catalogue) -> list[metrics.GroupedMean]:
        return [metrics.OverallAccuracy(), metrics.MeanClassAccuracy(model_labels["num_classes"])]

    def adapted(self, plan: TrainingPlan, training: Pools, validation: Pools) -> TrainingPlan:
        settings = plan.settings
        if settings.any_pose:
            plan = replace(
                plan,
                loss=CrossEntropy(settings.label_smoothing, with_unknown=True),
                training=with_rejects(training, settings, settings.cache_dir),
                validation=upright_examples(validation, settings),
                calibrate=calibrated,
                unused={"rotation": "--any_pose"},
            )
        if settings.balance:
            plan = replace(
                plan, training=balanced(plan.training, training.labels), best_by=plan.metrics[1].name
            )
        return plan

    def predict(
        self, pipeline: LibraryPipeline, cloud: PointCloud, source: str, settings: Any
    ) -> ClassPrediction:
        probabilities, is_unknown, up = classify(pipeline, pipeline.sampling.table(cloud, source), source)
        order = np.argsort(-probabilities, kind="stable")
        by_name = {pipeline.model.class_names[n]: float(probabilities[n]) for n in order}
        if up is not None:
            up = tuple(up[upright_order(pipeline.up_axis, pipeline.model.up_axis)].tolist())
        return ClassPrediction(by_name, bool(is_unknown), up)

    def true_and_predicted(
        self, pipeline: LibraryPipeline, catalogue: Catalogue, shape: Shape, group: int
    ) -> tuple[np.ndarray, np.ndarray]:
        table = pipeline.sampling.table(catalogue.read(shape), shape.source)
        return np.array(group), np.array(classify(pipeline, table, shape.source).probabilities.argmax())

    def file_job(
        self, model: ClassModel, settings: ClassPredictionSettings, count: int, progress: bool
    ) -> ShapeJob:
        return _ClassJob(self, model, settings, count)

    def serving(self, model: ClassModel) -> Serving:
        pipeline, names = GraphPipeline(model), list(model.class_names)

        def one(cloud: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            probabilities, is_unknown, _ = classify(pipeline, tf.cast(cloud, tf.float64), "A cloud")
            name = tf.where(is_unknown, UNKNOWN, tf.gather(names, tf.argmax(probabilities)))
            return tf.cast(probabilities, tf.float32), name

        def serve(points: tf.Tensor) -> dict[str, tf.Tensor]:
            answers = requests.each_cloud(one, [requests.checked(points)], (tf.float32, tf.string))
            return dict(zip(("probabilities", "class_name"), answers, strict=True))

        def difference(request: Arrays, answer: Arrays) -> str | None:
            own = classify(LibraryPipeline(model), request["points"][0].astype(np.float64), "A cloud")
            return mismatch(abs(answer["probabilities"][0] - own.probabilities).max())

        examples: list[Arrays] = [{"points": cloud} for cloud in pipeline.example_clouds()]
        return Serving(serve, examples, difference, {"class_names": names})


class _ClassJob(ShapeJob):
    def finish(self, cloud: PointCloud, prediction: ClassPrediction, result: FileResult) -> FileResult:
        name = prediction.class_name
        title = name if prediction.is_unknown else f"{name} {prediction.probabilities[name]:.0%}"
        self.draw(cloud, np.zeros(len(cloud), int), [title], prediction.up)
        return replace(result, shares=prediction.probabilities, is_unknown=prediction.is_unknown)

    def summary(self, reports: Mapping[str, FileResult]) -> dict[str, Any]:
        return {
            "files": {path: report.shares for path, report in reports.items()},
            UNKNOWN: [path for path, report in reports.items() if report.is_unknown],
        }
