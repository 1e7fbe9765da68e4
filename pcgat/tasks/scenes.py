"""The task of giving each point of a whole scan its class."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.evaluation import Evaluation
from pcgat.models.scene_segmenter import SceneSegmenter
from pcgat.scenes.classes import one_class_each
from pcgat.scenes.evaluation import score_scans
from pcgat.scenes.examples import Blocks, usual_voxel_size
from pcgat.scenes.inputs import scene_inputs
from pcgat.scenes.job import SceneJob
from pcgat.scenes.labelled import LabelledScan
from pcgat.scenes.labelling import ScenePrediction, label
from pcgat.scenes.objective import MeanIoU, PartialCrossEntropy
from pcgat.scenes.serving import serving
from pcgat.settings import SceneEvaluationSettings, ScenePredictionSettings, SceneSettings
from pcgat.tasks._labelling import LabellingTask
from pointcore.files.atomic import PathLike
from pointcore.files.listing import shape_files
from pointcore.io.cloud import PointCloud
from pointcore.io.crs import stated_crs
from pointcore.messages.errors import InputError
from pointcore.messages.progress import progress_bar
from pointcore.tasks.protocol import Serving, TrainingPlan
from pointcore.tasks.registry import register_task


@register_task
class Scenes(LabellingTask):
    name = SceneSegmenter.task
    model = SceneSegmenter
    custom_model = None
    settings = SceneSettings
    evaluation_settings = SceneEvaluationSettings
    file_settings = ScenePredictionSettings

    def plan_training(self, data: PathLike | None, settings: SceneSettings, parent: Any) -> TrainingPlan:
        files = shape_files(_given(data))
        with progress_bar("Reading scans", len(files), "file", leave=False, iterable=files) as bar:
            scans = [LabelledScan.read(path, settings.attributes, settings) for path in bar]
        codes = {int(code) for scan in scans for code in np.unique(scan.codes)} - {NO_LABEL}
        classes = settings.classes or one_class_each(codes, all(scan.is_las for scan in scans))
        settings = replace(
            settings, classes=classes, voxel_size=settings.voxel_size or usual_voxel_size(scans)
        )
        blocks, metric = Blocks(scans, settings), MeanIoU(len(classes), name="miou")
        return TrainingPlan(
            settings,
            {"num_classes": len(classes)},
            PartialCrossEntropy(),
            [metric],
            blocks.examples(validating=False),
            blocks.examples(validating=True),
            _show,
            best_by=metric.name,
            unused={"mixed_precision": "--task=scenes"},
        )

    def predict_cloud(
        self, model: SceneSegmenter, cloud: PointCloud, source: str, settings: Any, progress: bool
    ) -> ScenePrediction:
        inputs = scene_inputs(cloud, model.attributes, source, stated_crs(settings.crs))
        for note in inputs.notes:
            warnings.warn(note, stacklevel=3)
        return label(model, inputs, len(cloud), progress)

    def score(
        self, model: SceneSegmenter, data: PathLike | None, settings: Any, progress: bool
    ) -> Evaluation:
        return score_scans(model, _given(data), settings, progress)

    def file_job(self, model: SceneSegmenter, settings: Any, count: int, progress: bool) -> SceneJob:
        return SceneJob(model, settings, count, progress)

    def serving(self, model: SceneSegmenter) -> Serving:
        return serving(model)


def _given(data: PathLike | None) -> Path:
    if not data:
        raise InputError("--data is required for scenes: a labelled scan, or a folder of them.")
    return Path(data)


def _show(inputs: Any, truth: np.ndarray, logits: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    centroids = np.take_along_axis(inputs["voxels"][..., :3], inputs["owners"][..., None], axis=1)
    points = centroids + inputs["points"][..., :3]
    return {"predicted": (points, logits.argmax(axis=-1)), "truth": (points, truth.argmax(axis=-1))}
