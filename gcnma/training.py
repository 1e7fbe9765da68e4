"""Training the upsampler: what `tools.train` calls."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from gcnma import losses, metrics
from gcnma.data.patches import open_patches
from gcnma.data.settings import PatchSettings
from gcnma.model import GCNMA
from pointcore.atomic import PathLike
from pointcore.backend import keras
from pointcore.errors import within
from pointcore.training import loop
from pointcore.training.run_folder import Progress, RunFolder
from pointcore.training.settings import TrainingSettings


def train(
    run_dir: PathLike,
    data: PathLike | None = None,
    *,
    report: Callable[[str], None] = print,
    cache_dir: PathLike | None = None,
    plane_weight: float = 0.0,
    **options: Any,
) -> Progress:
    """Trains a `GCNMA` into a run folder, or resumes the run that is there.

    Args:
        run_dir: Receives `flags.cfg`, `best/`, `last/` and `logs/`.
        data, cache_dir: As for `data.load`.
        report: Receives a line for each epoch.
        plane_weight: Above 0, trains with `losses.SurfaceChamfer` and not the paper's `losses.Chamfer`.
        options: Arguments of `GCNMA`, and fields of `data.PatchSettings` and `TrainingSettings`.
    """
    of_model, of_patches, of_training = _sort_options(options)
    settings = TrainingSettings(**of_training)
    patch_settings = PatchSettings(**of_patches, normals=within("plane_weight", plane_weight, 0) > 0)
    keras.utils.set_random_seed(settings.seed)
    model = GCNMA(**of_model)  # Before the data, so that a wrong argument is reported at once.
    patches = open_patches(data, patch_settings, cache_dir)
    model.set_patch_size(patches.settings.input_size)

    flags = {"task": "upsampling", "data": Path(data).resolve() if data else "", "plane_weight": plane_weight}
    flags |= model.arguments() | asdict(patches.settings)
    del flags["normals"]
    loss = losses.SurfaceChamfer(plane_weight) if plane_weight else losses.Chamfer()
    figures = [metrics.Chamfer(), metrics.Hausdorff()]
    task = loop.Task(model, loss, figures, patches.training, patches.validation, flags)
    return loop.train(task, settings, RunFolder(Path(run_dir)), report)


def _sort_options(options: dict[str, Any]) -> list[dict[str, Any]]:
    owners = [
        set(inspect.signature(GCNMA.__init__).parameters),
        *({field.name for field in fields(cls)} for cls in (PatchSettings, TrainingSettings)),
    ]
    if unknown := set(options).difference(*owners):
        raise TypeError(f"train() got unknown options: {', '.join(sorted(unknown))}")
    return [{name: value for name, value in options.items() if name in names} for names in owners]
