"""Training the classifier and the segmenter: what `tools.train` calls."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from pcgat import losses, metrics
from pcgat.conventions import has_parts
from pcgat.data import Augmentation, describe
from pcgat.data.catalogue import TRAIN, VALIDATION, Catalogue
from pcgat.data.examples import examples
from pcgat.models.base import unpack
from pcgat.models.classifier import Classifier
from pcgat.models.part_segmenter import PartSegmenter
from pointcore.atomic import PathLike
from pointcore.training import devices, loop
from pointcore.training.options import deal_out, inherit_weights, source_flags
from pointcore.training.run_folder import Progress, RunFolder
from pointcore.training.settings import TrainingSettings
from pointcore.training.task import Task

PAPER_TRAINING: dict[str, Any] = {"learning_rate": 1e-3, "batch_size": 32, "epochs": 250}


def train(
    run_dir: PathLike,
    data: PathLike | None = None,
    task: str = "classification",
    *,
    init: PathLike | None = None,
    report: Callable[[str], None] = print,
    cache_dir: PathLike | None = None,
    label_smoothing: float = 0.0,
    up_axis: str | None = None,
    model_class: Any = None,
    **options: Any,
) -> Progress:
    """Trains a model into a run folder, or resumes the run that is there.

    Args:
        run_dir: Receives `flags.cfg`, `best/`, `last/` and the figures.
        data, task, cache_dir, up_axis: As for `data.load`.
        init: A preset or run to fine-tune. The layers that depend on the labels start afresh if those differ.
        report: Receives a line for each epoch.
        label_smoothing: As for `losses.CrossEntropy`.
        model_class: A subclass to train in place of `Classifier` or `PartSegmenter`.
        options: The model's arguments, and fields of `data.Augmentation` and `TrainingSettings`.
    """
    cls = model_class or (PartSegmenter if has_parts(task) else Classifier)
    of_model, of_augmentation, of_training = deal_out(options, cls, Augmentation, TrainingSettings)
    settings, augmentation = TrainingSettings(**PAPER_TRAINING | of_training), Augmentation(**of_augmentation)
    devices.strategy()
    parent = cls.from_preset(init) if init else None
    catalogue = describe(data, task)
    up_axis = up_axis or catalogue.up_axis or "z"

    start = parent.arguments() if parent else {"up_axis": up_axis, "channels": 3}
    with devices.training_scope(settings):
        model = cls(**start | of_model | _label_arguments(catalogue))
    if parent:
        same_labels = all(start[name] == model.arguments()[name] for name in cls.label_arguments)
        inherit_weights(model, parent, () if same_labels else cls.label_layers)

    fixed = {
        name: value
        for name, value in model.arguments().items()
        if name not in (*cls.label_arguments, "channels")
    }
    flags = source_flags(task, data, init) | fixed | asdict(augmentation)
    flags |= {"label_smoothing": label_smoothing, "up_axis": up_axis}
    loss = losses.CrossEntropy(label_smoothing, catalogue.category_parts)
    training, validation = (
        examples(catalogue, split, model.sampling, augmentation, up_axis, cache_dir)
        for split in (TRAIN, VALIDATION)
    )
    figures = metrics.for_labels(len(catalogue.names), catalogue.category_parts)
    job = Task(model, loss, figures, training, validation, flags, _show, best_by=figures[0].name)
    return loop.train(job, settings, RunFolder(Path(run_dir)), report)


def _show(inputs: Any, labels: np.ndarray, logits: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    points = unpack(inputs, None)[0][..., :3]
    return {
        name: (points, np.broadcast_to(values.reshape(len(points), -1), points.shape[:2]))
        for name, values in (("predicted", logits.argmax(axis=-1)), ("truth", labels))
    }


def _label_arguments(catalogue: Catalogue) -> dict[str, Any]:
    if not catalogue.category_parts:
        return {"num_classes": len(catalogue.names), "class_names": catalogue.names}
    return {
        "num_parts": len(catalogue.part_names),
        "num_categories": len(catalogue.names),
        "part_names": catalogue.part_names,
        "part_values": catalogue.part_values or None,
        "category_names": catalogue.names,
        "category_parts": catalogue.category_parts,
    }
