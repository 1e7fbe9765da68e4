"""Classes and parts for whole clouds, sampled as in training."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from pcgat.conventions import NO_LABEL
from pcgat.models.base import AttentionGraphNetwork
from pcgat.models.classifier import Classifier
from pcgat.models.part_segmenter import PartSegmenter
from pcgat.sampling import padded
from pointcore.atomic import PathLike
from pointcore.clouds import finite_rows
from pointcore.errors import InputError
from pointcore.inference import infer
from pointcore.io.cloud import PointCloud
from pointcore.io.mesh import read_cloud_or_mesh
from pointcore.presets import load_any

ModelLike = AttentionGraphNetwork | PathLike
INTERPOLATED_NEIGHBOURS = 3
POINTS_AT_A_TIME = 1 << 16


@dataclass(frozen=True)
class ClassPrediction:
    """`probabilities` holds every class by name, the likeliest first."""

    probabilities: dict[str, float]

    @property
    def class_name(self) -> str:
        return next(iter(self.probabilities))


@dataclass(frozen=True)
class PartPrediction:
    """A part for each point.

    Attributes:
        parts: `(N,)` indices into the model's `part_names`, or −1 for a row that is not finite.
        confidence: `(N,)` probability of that part.
    """

    parts: np.ndarray
    confidence: np.ndarray


def predict(
    model: ModelLike, cloud: Any, category: str | int | None = None, up_axis: str | None = None
) -> ClassPrediction | PartPrediction:
    """Classifies a cloud of any size, or gives each of its points a part.

    Args:
        model: A `Classifier` or `PartSegmenter`, a preset's name or folder, or a run folder.
        cloud: An `(N, channels)` array, a `PointCloud`, or the path of a cloud or mesh.
        category: Name or number of the cloud's category, for a segmenter that knows several.
        up_axis: "y" or "z": what is up in the cloud. None is the model's own `up_axis`.
    """
    model = resolve_model(model)
    source = str(cloud) if isinstance(cloud, str | os.PathLike) else "The cloud"
    return Predictor(model, 1, up_axis)(_as_point_cloud(cloud, model), source, category)


def resolve_model(model: ModelLike) -> Any:
    return model if isinstance(model, AttentionGraphNetwork) else load_any(model, [Classifier, PartSegmenter])


class Predictor:
    """Runs a model on `expected` clouds, one at a time."""

    WORTH_COMPILING = 30

    def __init__(self, model: Any, expected: int, up_axis: str | None) -> None:
        if model.channels not in (None, 3 + len(model.attributes)):
            raise InputError("The model takes extra channels but has no `attributes` to name them.")
        self.model, self.up_axis = model, up_axis or model.up_axis
        self.jit_compile = expected >= self.WORTH_COMPILING

    def __call__(self, cloud: PointCloud, source: str, category: str | int | None) -> Any:
        if isinstance(self.model, PartSegmenter):
            return self.segment(cloud, source, category_number(self.model, category))
        if category is not None:
            raise InputError("A classifier takes no `category`.")
        rows = self._sample(cloud, source)[1]
        probabilities = softmax(self._logits(rows[: self.model.num_points]))
        order = np.argsort(-probabilities, kind="stable")
        return ClassPrediction({self.model.class_names[n]: float(probabilities[n]) for n in order})

    def segment(self, cloud: PointCloud, source: str, category: int) -> PartPrediction:
        """Runs the model on the sampled points, and interpolates its probabilities to all the others."""
        model = self.model
        own = np.array(model.category_parts[category] if model.category_parts else range(model.num_parts))
        pool, rows = self._sample(cloud, source)
        size = min(model.num_points, len(rows))
        sampled = np.empty((len(rows), len(own)))
        for start in range(0, len(rows), size):
            # The last pass overlaps, so that it is as dense as the rest.
            start = min(start, len(rows) - size)
            logits = self._logits(rows[start : start + size], category)
            sampled[start : start + size] = softmax(logits[:size, own], axis=1)

        tree, finite = KDTree(cloud.points[pool]), finite_rows(cloud.points)
        result = PartPrediction(np.full(len(cloud), NO_LABEL, np.int32), np.zeros(len(cloud), np.float32))
        for chunk in np.array_split(finite, len(finite) // POINTS_AT_A_TIME + 1):
            distances, nearest = tree.query(cloud.points[chunk], INTERPOLATED_NEIGHBOURS, workers=-1)
            weights = closeness(distances)
            probabilities = np.einsum("nk,nkp->np", weights / weights.sum(1, keepdims=True), sampled[nearest])
            result.parts[chunk], result.confidence[chunk] = own[probabilities.argmax(1)], probabilities.max(1)
        return result

    def _sample(self, cloud: PointCloud, source: str) -> tuple[np.ndarray, np.ndarray]:
        pool = self.model.sampling.pool(cloud, source)
        return pool, self.model.sampling.rows(cloud.take(pool), self.up_axis, source)

    def _logits(self, rows: np.ndarray, category: int | None = None) -> np.ndarray:
        inputs = {"points": padded(rows, self.model.num_points)[None]}
        if category is not None:
            inputs["category"] = np.array([category], np.int32)
        lengths = None if len(rows) == self.model.num_points else np.array([len(rows)], np.int32)
        return infer(self.model, inputs, lengths, self.jit_compile)[0].astype(np.float64)


def closeness(distances: Any) -> Any:
    """Returns inverse-distance weights for `(N, k)` distances in rising order, in any unit."""
    return 1 / (distances / distances[:, -1:] + 1e-9)


def category_number(model: PartSegmenter, category: str | int | None) -> int:
    names = list(model.category_names)
    if category is None and len(names) == 1:
        return 0
    for known in (names, [name.lower() for name in names], [str(n) for n in range(len(names))]):
        if str(category) in known:
            return known.index(str(category))
    problem = "The model needs a category" if category is None else f"Unknown category {category!r}"
    raise InputError(f"{problem}: choose from {', '.join(names)}.")


def _as_point_cloud(cloud: Any, model: Any) -> PointCloud:
    if isinstance(cloud, PointCloud):
        return cloud
    if isinstance(cloud, str | os.PathLike):
        return read_cloud_or_mesh(Path(cloud))
    rows, channels = np.asarray(cloud), 3 + len(model.attributes)
    if rows.ndim != 2 or rows.shape[1] != channels:
        raise InputError(f"`cloud` must have shape (N, {channels}), not {rows.shape}.")
    return PointCloud(rows[:, :3], dict(zip(model.attributes, rows[:, 3:].T, strict=True)))
