"""The task of judging new points between scan lines."""

from typing import Any, NoReturn

import numpy as np

from gcnma.data.line_gaps import open_gaps
from gcnma.scan_lines.model import LineFiller, ProposalLoss
from gcnma.settings import LineSettings
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import InputError
from pointcore.settings.fields import Settings
from pointcore.tasks.protocol import Task, TrainingPlan
from pointcore.tasks.registry import register_task


@register_task
class ScanLines(Task):
    """Its models run within upsampling, so it has no command of its own."""

    name = LineFiller.task
    command = ""
    model = LineFiller
    custom_model = None
    settings = LineSettings
    evaluation_settings = file_settings = Settings

    def plan_training(self, data: PathLike | None, settings: LineSettings, parent: Any) -> TrainingPlan:
        return TrainingPlan(settings, {}, ProposalLoss(), [], *open_gaps(data, settings), _show)

    def evaluate(self, model: LineFiller, data: PathLike | None, settings: Settings) -> NoReturn:
        _refuse()

    def file_job(self, model: LineFiller, settings: Settings, count: int, progress: bool) -> NoReturn:
        _refuse()

    def serving(self, model: LineFiller) -> NoReturn:
        _refuse()


def _refuse() -> NoReturn:
    raise InputError(
        "A LineFiller does not run alone: give it to tools.upsample or tools.evaluate as --line_model."
    )


def _show(windows: np.ndarray, *_: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    points = windows[:, 0, ..., :3].reshape(len(windows), -1, 3)
    return {"window": (points, np.zeros(points.shape[:2], int))}
