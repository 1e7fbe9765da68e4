"""Predictions for a file or a folder of files: what `tools.predict` calls."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcgat.conventions import NO_LABEL, upright
from pcgat.models.part_segmenter import PartSegmenter
from pcgat.prediction import ClassPrediction, ModelLike, PartPrediction, Predictor, resolve_model
from pointcore import atomic, io
from pointcore.atomic import PathLike
from pointcore.clouds import finite_rows
from pointcore.errors import InputError
from pointcore.io.cloud import PointCloud
from pointcore.io.folders import mirrored, shape_files
from pointcore.io.mesh import read_cloud_or_mesh
from pointcore.plots.clouds import draw_labelled
from pointcore.plots.figures import check_picture

LABELLED_FORMATS = io.WRITERS.keys() - {".pts"}


@dataclass(frozen=True)
class FileResult:
    """What was predicted for one file.

    Attributes:
        shares: Each class's probability, or the share of the points in each part, largest first.
        output: The labelled cloud, for a segmenter.
        lost: What its format cannot hold.
    """

    input: Path
    shares: dict[str, float]
    output: Path | None = None
    lost: tuple[str, ...] = ()


def predict_files(
    model: ModelLike,
    input: PathLike,
    output: PathLike | None = None,
    category: str | int | None = None,
    up_axis: str | None = None,
    preview: PathLike | None = None,
    report: Callable[[FileResult], None] = lambda _: None,
) -> list[FileResult]:
    """Returns a result for a file, or for each cloud and mesh under a folder.

    Args:
        output: For a classifier, a JSON file of the probabilities. For a segmenter, the labelled cloud,
            or a folder of them; by default a new `NAME_parts` in the current folder.
        preview: A picture to draw of a single file.
        report: Receives each result as soon as it is ready.
        model, category, up_axis: As for `predict`.
    """
    root = Path(input)
    files = shape_files(root)
    if preview:
        check_picture(preview)
        if len(files) > 1:
            raise InputError(f"A preview shows one file, and {root} holds {len(files)}.")
    network = resolve_model(model)
    predictor = Predictor(network, len(files), up_axis)
    targets = _cloud_targets(root, files, output) if isinstance(network, PartSegmenter) else {}
    atomic.check_outputs(targets.values() if targets else [output] if output else [], files)

    results = []
    for path in files:
        cloud = read_cloud_or_mesh(path)
        prediction = predictor(cloud, str(path), category)
        lost: list[str] = []
        if isinstance(prediction, ClassPrediction):
            shares = prediction.probabilities
            labels, names = np.zeros(len(cloud), int), [f"{prediction.class_name} {max(shares.values()):.0%}"]
        else:
            lost = io.write(targets[path], _labelled(cloud, prediction, network))
            labels, names = prediction.parts, list(network.part_names)
            counts = np.bincount(labels[labels != NO_LABEL], minlength=len(names))
            shares = {names[n]: counts[n] / counts.sum() for n in np.argsort(-counts) if counts[n]}
        if preview:
            rows = finite_rows(cloud.points)
            draw_labelled(preview, cloud.points[rows] @ upright(predictor.up_axis, "z"), labels[rows], names)
        results.append(FileResult(path, shares, targets.get(path), tuple(lost)))
        report(results[-1])
    if output and not targets:
        atomic.write_json(output, {"format_version": 1, "files": {str(r.input): r.shares for r in results}})
    return results


def _cloud_targets(root: Path, files: list[Path], output: PathLike | None) -> dict[Path, Path]:
    """A file keeps its format if that can hold a label, and otherwise becomes PLY."""
    if root.is_dir():
        folder = Path(output or atomic.unused_path(f"{root.resolve().name}_parts", ""))
        return mirrored(files, root, folder, LABELLED_FORMATS)
    suffix = io.output_suffix(root, LABELLED_FORMATS)
    target = Path(output or atomic.unused_path(f"{root.stem}_parts", suffix))
    io.check_writable(target)
    if target.suffix.lower() not in LABELLED_FORMATS:
        raise InputError(f"Cannot write {target}: its format has no column for a part.")
    return {root: target}


def _labelled(cloud: PointCloud, prediction: PartPrediction, model: PartSegmenter) -> PointCloud:
    name = "part"
    while name in cloud.attributes:  # The file's own labels stay.
        name = f"predicted_{name}"
    values = np.array([*model.part_values, NO_LABEL], np.int32)[prediction.parts]
    return replace(cloud, attributes=cloud.attributes | {name: values})
