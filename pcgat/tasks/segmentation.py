"""The task of giving each point of a shape its part."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

from pcgat import metrics
from pcgat.conventions import NO_LABEL
from pcgat.data.catalogue import PART, Catalogue, Shape
from pcgat.data.layouts import open_catalogue
from pcgat.evaluation import numbers_of
from pcgat.models.base import PartModel
from pcgat.models.custom import CustomPartSegmenter
from pcgat.models.part_segmenter import PartSegmenter
from pcgat.parts import as_category_parts, part_categories
from pcgat.pipeline import GraphPipeline, LibraryPipeline, Pipeline
from pcgat.results import FileResult, mismatch
from pcgat.settings import PartPredictionSettings, SegmentationSettings
from pcgat.tasks._shapes import ShapeJob, ShapeTask
from pointcore import io
from pointcore.export import requests
from pointcore.files.atomic import PathLike
from pointcore.io.cloud import PointCloud
from pointcore.messages.errors import InputError
from pointcore.tasks.protocol import Arrays, Serving
from pointcore.tasks.registry import register_task

INTERPOLATED_NEIGHBOURS = 3
POINTS_AT_A_TIME = 1 << 16


@dataclass(frozen=True)
class PartPrediction:
    """A part for each point.

    Attributes:
        parts: `(N,)` indices into the model's `part_names`, or −1 for a row that is not finite or no return.
        confidence: `(N,)` probability of that part.
    """

    parts: np.ndarray
    confidence: np.ndarray


class PartField:
    """The probabilities of a category's parts at a cloud's sampled points, and so at any other.

    Attributes:
        parts: The category's parts, which are the columns of the probabilities.
        valid: The cloud's rows that are measurements.
    """

    def __init__(self, pipeline: Pipeline, table: Any, source: str, category: Any) -> None:
        self.xp = xp = pipeline.xp
        model = pipeline.model
        groups = as_category_parts(model.category_parts) if model.category_parts else None
        self.parts = (
            xp.flatnonzero(category == part_categories(groups)) if groups else xp.arange(model.num_parts)
        )
        self.valid, pool, inputs = pipeline.sample(table, source)
        self.points, count = xp.take(table[:, :3], pool), xp.count(pool)
        size = xp.minimum(model.num_points, count)
        starts = xp.minimum(
            xp.arange(0, count, size), count - size
        )  # The last pass overlaps, to be as dense.
        logits = pipeline.logits(xp.take(inputs, starts[:, None] + xp.arange(size)), category=category)
        passes = xp.softmax(xp.take(logits[:, :size], self.parts, 2))
        earlier = xp.reshape(passes[:-1], [-1, xp.count(self.parts)])[: count - size]
        self.probabilities = xp.concatenate([earlier, passes[-1]], 0)

    def at(self, points: Any) -> Any:
        """Returns `(N, parts)` probabilities, by inverse distance from the nearest sampled points."""
        distances, nearest = self.xp.nearest(self.points, points, INTERPOLATED_NEIGHBOURS)
        weights = 1 / (distances / distances[:, -1:] + 1e-9)
        weights /= self.xp.sum(weights, 1)[:, None]
        return self.xp.sum(weights[..., None] * self.xp.take(self.probabilities, nearest), 1)


def segment(pipeline: LibraryPipeline, table: np.ndarray, source: str, category: int) -> PartPrediction:
    field = PartField(pipeline, table, source, category)
    result = PartPrediction(np.full(len(table), NO_LABEL, np.int32), np.zeros(len(table), np.float32))
    for rows in np.array_split(field.valid, len(field.valid) // POINTS_AT_A_TIME + 1):
        probabilities = field.at(table[rows, :3])
        result.parts[rows], result.confidence[rows] = (
            field.parts[probabilities.argmax(1)],
            probabilities.max(1),
        )
    return result


def category_number(model: PartModel, category: str | int | None) -> int:
    names = list(model.category_names)
    if category is None and len(names) == 1:
        return 0
    for known in (names, [name.lower() for name in names], [str(n) for n in range(len(names))]):
        if str(category) in known:
            return known.index(str(category))
    problem = "The model needs a category" if category is None else f"Unknown category {category!r}"
    raise InputError(f"{problem}: choose from {', '.join(names)}.")


@register_task
class Segmentation(ShapeTask):
    name = PartModel.task
    model = PartSegmenter
    custom_model = CustomPartSegmenter
    settings = SegmentationSettings
    file_settings = PartPredictionSettings
    figure = "miou"

    def catalogue(self, data: PathLike | None) -> Catalogue:
        return open_catalogue(data, with_parts=True)

    def label_arguments(self, catalogue: Catalogue) -> dict[str, Any]:
        return {
            "num_parts": len(catalogue.part_names),
            "num_categories": len(catalogue.names),
            "part_names": catalogue.part_names,
            "part_values": catalogue.part_values or None,
            "category_names": catalogue.names,
            "category_parts": catalogue.category_parts,
        }

    def names(self, model: PartModel) -> tuple[list[str], list[str]]:
        return list(model.category_names), list(model.part_names)

    def metrics(self, model_labels: dict[str, Any], catalogue: Catalogue) -> list[metrics.GroupedMean]:
        groups = model_labels["category_parts"] or catalogue.category_parts
        return [metrics.InstanceMIoU(groups), metrics.CategoryMIoU(groups)]

    def predict(
        self, pipeline: LibraryPipeline, cloud: PointCloud, source: str, settings: Any
    ) -> PartPrediction:
        category = category_number(pipeline.model, settings.category)
        return segment(pipeline, pipeline.sampling.table(cloud, source), source, category)

    def true_and_predicted(
        self, pipeline: LibraryPipeline, catalogue: Catalogue, shape: Shape, group: int
    ) -> tuple[np.ndarray, np.ndarray]:
        cloud = catalogue.read(shape)
        present, places = np.unique(cloud.attributes[PART], return_inverse=True)
        names = [catalogue.part_names[part] for part in present]
        true = np.array(numbers_of(names, list(pipeline.model.part_names), shape, "part"))[places]
        predicted = segment(pipeline, pipeline.sampling.table(cloud, shape.source), shape.source, group).parts
        return true[predicted != NO_LABEL], predicted[predicted != NO_LABEL]

    def file_job(
        self, model: PartModel, settings: PartPredictionSettings, count: int, progress: bool
    ) -> ShapeJob:
        category_number(model, settings.category)  # A wrong one is refused once, and not for each file.
        return _PartJob(self, model, settings, count)

    def serving(self, model: PartModel) -> Serving:
        pipeline = GraphPipeline(model)

        def one(cloud: tf.Tensor, category: tf.Tensor) -> tf.Tensor:
            table = tf.cast(cloud, tf.float64)
            field = PartField(pipeline, table, "A cloud", category)
            own = tf.cast(field.at(tf.gather(table[:, :3], field.valid)), tf.float32)
            of_all_parts = own @ tf.one_hot(field.parts, model.num_parts)
            return tf.scatter_nd(field.valid[:, None], of_all_parts, [tf.shape(cloud)[0], model.num_parts])

        def serve(points: tf.Tensor, category: tf.Tensor) -> dict[str, tf.Tensor]:
            points = requests.checked(points)
            known = tf.reduce_all((category >= 0) & (category < model.num_categories))
            message = f"`category` must hold a number from 0 to {model.num_categories - 1} for each cloud."
            category = requests.require(known & (tf.size(category) == tf.shape(points)[0]), message, category)
            probabilities = requests.each_cloud(one, [points, category], tf.float32)
            parts = tf.argmax(probabilities, axis=2, output_type=tf.int32)
            is_valid = tf.reduce_max(probabilities, axis=2) > 0
            return {"parts": tf.where(is_valid, parts, NO_LABEL), "probabilities": probabilities}

        def difference(request: Arrays, answer: Arrays) -> str | None:
            table, served = request["points"][0].astype(np.float64), answer["probabilities"][0]
            own = segment(LibraryPipeline(model), table, "A cloud", int(request["category"][0]))
            return mismatch(abs(served[np.arange(len(served)), own.parts] - own.confidence))

        category = np.array([model.num_categories - 1], np.int32)
        examples: list[Arrays] = [
            {"points": cloud, "category": category} for cloud in pipeline.example_clouds()
        ]
        names = {name: list(getattr(model, name)) for name in ("part_names", "category_names")}
        return Serving(serve, examples, difference, names)


class _PartJob(ShapeJob):
    ending = "_parts"
    formats = io.WRITERS.keys() - {".pts"}  # PTS has no column for a part.

    def finish(self, cloud: PointCloud, prediction: PartPrediction, result: FileResult) -> FileResult:
        assert result.output is not None
        model, name = self.pipeline.model, PART
        while name in cloud.attributes:  # The file's own labels stay.
            name = f"predicted_{name}"
        values = np.array([*model.part_values, NO_LABEL], np.int32)[prediction.parts]
        lost = io.write(result.output, replace(cloud, attributes=cloud.attributes | {name: values}))
        self.draw(cloud, prediction.parts, model.part_names)
        shares = FileResult.shares_of(
            np.bincount(prediction.parts[prediction.parts != NO_LABEL]), model.part_names
        )
        return replace(result, shares=shares, lost=tuple(lost), notes=(*result.notes, *lost.notes))
