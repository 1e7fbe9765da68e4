"""The upsampling task."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gcnma import losses, metrics
from gcnma.custom import CustomUpsampler
from gcnma.data.patches import open_patches
from gcnma.evaluation import Evaluation, evaluate
from gcnma.model import GCNMA
from gcnma.serving import serving
from gcnma.settings import (
    USUAL_ANCHORED_FRACTION,
    DensifySettings,
    EvaluationSettings,
    LossSettings,
    UpsamplingSettings,
)
from gcnma.upsampler import Upsampler
from gcnma.upsampling.job import UpsampleJob
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import InputError
from pointcore.messages.tables import table
from pointcore.tasks.protocol import Scores, Serving, Task, TrainingPlan
from pointcore.tasks.registry import register_task


@register_task
class Upsampling(Task):
    name = Upsampler.task
    command = "upsample"
    model = GCNMA
    custom_model = CustomUpsampler
    settings = UpsamplingSettings
    evaluation_settings = EvaluationSettings
    file_settings = DensifySettings

    def plan_training(self, data: PathLike | None, settings: UpsamplingSettings, parent: Any) -> TrainingPlan:
        anchored = (
            USUAL_ANCHORED_FRACTION if settings.anchored_fraction is None else settings.anchored_fraction
        )
        settings = replace(
            settings,
            anchored_fraction=anchored if settings.anchors else 0.0,
            normals=settings.plane_weight > 0,
        )
        patches = open_patches(data, settings, settings.cache_dir)
        unused = dict.fromkeys(patches.unused, "patches that are already cut")
        if anchored and not settings.anchors:
            unused["anchored_fraction"] = "a model without `anchors`"
        loss = losses.SurfaceChamfer(**vars(LossSettings.pick(vars(settings))))
        figures = [metrics.Chamfer(), metrics.Hausdorff()]
        return TrainingPlan(
            patches.settings, {}, loss, figures, patches.training, patches.validation, _show, unused=unused
        )

    def evaluate(self, model: Upsampler, data: PathLike | None, settings: EvaluationSettings) -> Scores:
        if not data:
            raise InputError("--data is required: an upsampler is scored on scans, or on a test folder.")
        result = evaluate(data, model, settings.inputs, settings.ratio, True, line_model=settings.line_model)
        lines = [*_tables(result), f"Median time to upsample a shape: {result.seconds:.3f} s"]
        return Scores(lines, {"mean": result.mean, "shapes": result.shapes, "seconds": result.seconds})

    def file_job(
        self, model: Upsampler, settings: DensifySettings, count: int, progress: bool
    ) -> UpsampleJob:
        return UpsampleJob(model, settings, count, progress)

    def serving(self, model: Upsampler) -> Serving:
        return serving(model)


def _tables(result: Evaluation) -> Iterator[str]:
    rows = [*result.shapes.items(), ("mean", result.mean)]
    if "cd" in result.mean:
        cells = [
            (name, {figure: f"{1000 * value:.3f}" for figure, value in row.items()}) for name, row in rows
        ]
        yield from table("x 1e-3", cells)
    for figure in (name.removesuffix("_ratio") for name in result.mean if name.endswith("_ratio")):
        columns = {"model": figure, "baseline": f"{figure}_baseline", "ratio": f"{figure}_ratio"}
        cells = [
            (name, {title: f"{row[key]:.4g}" for title, key in columns.items()})
            for name, row in rows
            if figure in row
        ]
        yield from table(figure, cells)


def _show(inputs: Any, truth: np.ndarray, dense: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    clouds = {
        "input": inputs["points"] if isinstance(inputs, dict) else inputs,
        "upsampled": dense,
        "truth": truth[..., :3],
    }
    return {name: (points, np.zeros(points.shape[:2], int)) for name, points in clouds.items()}
