"""What a run shows of itself: its figures, their picture, and TensorBoard's logs."""

import json
from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from pointcore.files import atomic
from pointcore.plots.charts import draw_curves
from pointcore.plots.figures import label_colours
from pointcore.training.run_folder import RunFolder

FORMAT_VERSION = 1

Figures = Mapping[str, Mapping[str, float]]
Clouds = Mapping[str, tuple[np.ndarray, np.ndarray]]


def record_epoch(run: RunFolder, step: int, figures: Figures, clouds: Clouds) -> None:
    """Adds an epoch to the history, the curves and the logs.

    Args:
        figures: By split, then by name.
        clouds: `(batch, points, 3)` coordinates and `(batch, points)` labels to colour them by, by name.
    """
    stored = json.loads(run.history.read_text(encoding="utf-8"))["epochs"] if run.history.exists() else []
    epochs = [*(epoch for epoch in stored if epoch["step"] < step), {"step": step, **figures}]
    atomic.write_json(run.history, {"format_version": FORMAT_VERSION, "epochs": epochs})
    draw_curves(run.curves, epochs)
    try:
        _log(run, step, figures, clouds)
    except tf.errors.OpError as error:
        raise OSError(f"Cannot write {run.logs}: {error.message}") from error


def _log(run: RunFolder, step: int, figures: Figures, clouds: Clouds) -> None:
    from tensorboard.plugins.mesh.summary_v2 import mesh

    for split, values in figures.items():
        writer = tf.summary.create_file_writer(str(run.logs / split))
        with writer.as_default(step):
            for name, value in values.items():
                tf.summary.scalar(name, value)
            for name, (points, labels) in clouds.items() if split == "validation" else ():
                colours = (255 * label_colours(labels)).astype(np.uint8)
                mesh(name, tf.constant(points, tf.float32), colors=tf.constant(colours), step=step)
        writer.close()
