"""Scores a scene segmenter on labelled scans, through the same path as `predict`."""

from pathlib import Path

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.evaluation import Evaluation
from pcgat.models.scene_segmenter import SceneSegmenter
from pcgat.scenes.classes import parse_classes
from pcgat.scenes.labelled import LabelledScan
from pcgat.scenes.labelling import label
from pcgat.settings import SceneEvaluationSettings
from pointcore.files.listing import shape_files
from pointcore.io import classes as las
from pointcore.messages.errors import InputError, one_of
from pointcore.messages.progress import progress_bar


def score_scans(
    model: SceneSegmenter, data: Path, settings: SceneEvaluationSettings, progress: bool
) -> Evaluation:
    """Each mean is over the files. Each class's IoU is over all their points."""
    split = one_of("split", settings.split or "test", ("test", "validation"))
    files, count, by_file = shape_files(data), model.num_classes, {}
    total = np.zeros((count, count), np.int64)
    with progress_bar("Evaluating", len(files), "scan", progress) as bar:
        for path in files:
            scan = LabelledScan.read(path, model.attributes, settings)
            true = scan.labels(parse_classes(model.classes)).astype(int)
            rows = (true != NO_LABEL) & (split == "test" or scan.is_held_out(model.voxel_size))
            if not rows.any():
                raise InputError(f"{path} has no point of the model's classes, {', '.join(model.classes)}.")
            predicted = label(model, scan.inputs, len(true)).labels
            confusion = np.bincount(true[rows] * count + predicted[rows], minlength=count**2).reshape(
                count, -1
            )
            name = path.relative_to(data).as_posix() if data.is_dir() else path.name
            by_file[name] = _figures(confusion, np.array(model.class_codes) if scan.is_las else None)
            total += confusion
            bar.update()
    names = dict.fromkeys(name for figures in by_file.values() for name in figures)
    mean = {name: float(np.mean([each[name] for each in by_file.values() if name in each])) for name in names}
    classes = {
        name: {"points": int(points), "iou": float(iou)}
        for name, points, iou in zip(model.class_names, total.sum(axis=1), _ious(total), strict=True)
        if points
    }
    return Evaluation(split, mean, classes, list(model.class_names), total, by_file)


def _ious(confusion: np.ndarray) -> np.ndarray:
    """NaN for a class that no point truly has."""
    both, true = np.diag(confusion), confusion.sum(axis=1)
    return both / np.where(true > 0, true + confusion.sum(axis=0) - both, np.nan)


def _figures(confusion: np.ndarray, las_codes: np.ndarray | None) -> dict[str, float]:
    figures = {"accuracy": np.trace(confusion) / confusion.sum(), "miou": np.nanmean(_ious(confusion))}
    if las_codes is not None:
        if (classified := confusion * (las_codes != las.UNCLASSIFIED)[:, None]).any():
            figures["classified_miou"] = np.nanmean(_ious(classified))
        if (is_ground := las_codes == las.GROUND).any():
            figures["ground_error"] = confusion[is_ground[:, None] != is_ground].sum() / confusion.sum()
    return {name: float(value) for name, value in figures.items()}
