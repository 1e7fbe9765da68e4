"""What every task of pcgat offers to `predict` and `evaluate`."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from pcgat.evaluation import Evaluation
from pointcore import io
from pointcore.files import atomic, outputs
from pointcore.files.atomic import PathLike
from pointcore.io.cloud import PointCloud
from pointcore.messages.errors import InputError
from pointcore.tasks.protocol import Scores, Task


class LabellingTask(Task):
    command = "predict"

    def read(self, path: Path) -> PointCloud:
        return io.read(path)

    def predict_cloud(self, model: Any, cloud: PointCloud, source: str, settings: Any, progress: bool) -> Any:
        """Returns what `pcgat.predict` does. `source` is the cloud's name, for messages."""
        raise NotImplementedError

    def score(self, model: Any, data: PathLike | None, settings: Any, progress: bool) -> Evaluation:
        raise NotImplementedError

    def evaluate(self, model: Any, data: PathLike | None, settings: Any) -> Scores:
        picture = settings.preview or atomic.unused_path("confusion", ".png")
        outputs.check(picture, outputs.PICTURE)
        result = self.score(model, data, settings, progress=True)
        result.draw_confusion(picture)
        lines = [*result.lines(), f"Drew the confusion matrix in {picture}"]
        return Scores(lines, vars(result) | {"confusion": result.confusion.tolist()})

    def as_point_cloud(self, cloud: Any, model: Any) -> tuple[PointCloud, str]:
        """Returns what `predict` was given as a cloud, and its name for messages."""
        if isinstance(cloud, str | os.PathLike):
            return self.read(Path(cloud)), str(cloud)
        if not isinstance(cloud, PointCloud):
            rows, channels = np.asarray(cloud), 3 + len(model.attributes)
            if rows.ndim != 2 or rows.shape[1] != channels:
                raise InputError(f"`cloud` must have shape (N, {channels}), not {rows.shape}.")
            cloud = PointCloud(rows[:, :3], dict(zip(model.attributes, rows[:, 3:].T, strict=True)))
        return cloud, "The cloud"
