"""Training the upsampler: what `tools.train` calls."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from gcnma import losses, metrics
from gcnma.data.patches import open_patches
from gcnma.data.settings import PatchSettings
from gcnma.model import GCNMA
from pointcore.atomic import PathLike
from pointcore.training import devices, loop
from pointcore.training.options import deal_out, inherit_weights, source_flags
from pointcore.training.run_folder import Progress, RunFolder
from pointcore.training.settings import TrainingSettings
from pointcore.training.task import Task

ANCHORED_FRACTION = 0.2


def train(
    run_dir: PathLike,
    data: PathLike | None = None,
    *,
    init: PathLike | None = None,
    report: Callable[[str], None] = print,
    cache_dir: PathLike | None = None,
    **options: Any,
) -> Progress:
    """Trains a `GCNMA` into a run folder, or resumes the run that is there.

    Args:
        run_dir: Receives `flags.cfg`, `best/`, `last/` and the figures.
        data, cache_dir: As for `data.load`.
        init: A preset or run to fine-tune.
        report: Receives a line for each epoch.
        options: Arguments of `GCNMA` and `losses.SurfaceChamfer`, and fields of `data.PatchSettings` and
            `TrainingSettings`. With none, the network and loss are the paper's.
    """
    devices.strategy()
    parent = GCNMA.from_preset(init) if init else None
    options = (parent.arguments() if parent else {}) | options
    owners = (GCNMA, losses.SurfaceChamfer, PatchSettings, TrainingSettings)
    of_model, of_loss, of_patches, of_training = deal_out(options, *owners)
    settings = TrainingSettings(**of_training)
    loss = losses.SurfaceChamfer(of_loss.pop("plane_weight", 0.0), **of_loss)
    of_patches.setdefault("anchored_fraction", ANCHORED_FRACTION if of_model.get("anchors") else 0.0)
    patch_settings = PatchSettings(**of_patches, normals=loss.plane_weight > 0)
    with devices.training_scope(settings):
        model = GCNMA(**of_model)  # Before the data, so that a wrong argument is reported at once.
    if parent:
        inherit_weights(model, parent)
    patches = open_patches(data, patch_settings, cache_dir)
    model.set_patch_size(patches.settings.input_size)

    flags = source_flags("upsampling", data, init) | loss.arguments()
    flags |= model.arguments() | asdict(patches.settings)
    del flags["normals"], flags["name"]
    figures = [metrics.Chamfer(), metrics.Hausdorff()]
    task = Task(model, loss, figures, patches.training, patches.validation, flags, _show)
    return loop.train(task, settings, RunFolder(Path(run_dir)), report)


def _show(inputs: Any, truth: np.ndarray, dense: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    clouds = {
        "input": inputs["points"] if isinstance(inputs, dict) else inputs,
        "upsampled": dense,
        "truth": truth[..., :3],
    }
    return {name: (points, np.zeros(points.shape[:2], int)) for name, points in clouds.items()}
