"""The task of giving a shape its class."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

from pcgat import metrics
from pcgat.data.catalogue import Catalogue, Shape
from pcgat.data.layouts import open_catalogue
from pcgat.models.base import ClassModel
from pcgat.models.classifier import Classifier
from pcgat.models.custom import CustomClassifier
from pcgat.pipeline import GraphPipeline, LibraryPipeline, Pipeline
from pcgat.settings import ClassificationSettings, ClassPredictionSettings
from pcgat.tasks._shapes import FileResult, ShapeJob, ShapeTask, mismatch
from pointcore.export import requests
from pointcore.files.atomic import PathLike
from pointcore.io.cloud import PointCloud
from pointcore.tasks.protocol import Arrays, Serving
from pointcore.tasks.registry import register_task


@dataclass(frozen=True)
class ClassPrediction:
    """`probabilities` holds every class by name, the likeliest first."""

    probabilities: dict[str, float]

    @property
    def class_name(self) -> str:
        return next(iter(self.probabilities))


def class_probabilities(pipeline: Pipeline, table: Any, source: str) -> Any:
    """Returns the `(classes,)` probabilities of an `(N, channels)` cloud."""
    inputs = pipeline.sample(table, source)[2]
    return pipeline.xp.softmax(pipeline.logits(inputs[None, : pipeline.model.num_points])[0])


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

    def predict(
        self, pipeline: LibraryPipeline, cloud: PointCloud, source: str, settings: Any
    ) -> ClassPrediction:
        probabilities = class_probabilities(pipeline, pipeline.sampling.table(cloud, source), source)
        order = np.argsort(-probabilities, kind="stable")
        return ClassPrediction({pipeline.model.class_names[n]: float(probabilities[n]) for n in order})

    def true_and_predicted(
        self, pipeline: LibraryPipeline, catalogue: Catalogue, shape: Shape, group: int
    ) -> tuple[np.ndarray, np.ndarray]:
        table = pipeline.sampling.table(catalogue.read(shape), shape.source)
        return np.array(group), np.array(class_probabilities(pipeline, table, shape.source).argmax())

    def file_job(
        self, model: ClassModel, settings: ClassPredictionSettings, count: int, progress: bool
    ) -> ShapeJob:
        return _ClassJob(self, model, settings, count)

    def serving(self, model: ClassModel) -> Serving:
        pipeline, names = GraphPipeline(model), list(model.class_names)

        def one(cloud: tf.Tensor) -> tf.Tensor:
            return tf.cast(class_probabilities(pipeline, tf.cast(cloud, tf.float64), "A cloud"), tf.float32)

        def serve(points: tf.Tensor) -> dict[str, tf.Tensor]:
            probabilities = requests.each_cloud(one, [requests.checked(points)], tf.float32)
            return {
                "probabilities": probabilities,
                "class_name": tf.gather(names, tf.argmax(probabilities, 1)),
            }

        def difference(request: Arrays, answer: Arrays) -> str | None:
            own = class_probabilities(
                LibraryPipeline(model), request["points"][0].astype(np.float64), "A cloud"
            )
            return mismatch(abs(answer["probabilities"][0] - own).max())

        examples: list[Arrays] = [{"points": cloud} for cloud in pipeline.example_clouds()]
        return Serving(serve, examples, difference, {"class_names": names})


class _ClassJob(ShapeJob):
    def finish(self, cloud: PointCloud, prediction: ClassPrediction, result: FileResult) -> FileResult:
        title = f"{prediction.class_name} {prediction.probabilities[prediction.class_name]:.0%}"
        self.draw(cloud, np.zeros(len(cloud), int), [title])
        return replace(result, shares=prediction.probabilities)

    def summary(self, report: FileResult) -> dict[str, float]:
        return report.shares
