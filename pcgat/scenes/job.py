"""Labelling one file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.models.scene_segmenter import SceneSegmenter
from pcgat.results import FileResult
from pcgat.scenes.inputs import scene_inputs
from pcgat.scenes.labelling import ScenePrediction, label
from pcgat.settings import ScenePredictionSettings
from pointcore import io
from pointcore.files.jobs import FileJob
from pointcore.io.classes import FIELD, NEVER_CLASSIFIED
from pointcore.io.cloud import PointCloud, is_text
from pointcore.io.crs import stated_crs
from pointcore.io.las.output_header import widened
from pointcore.io.names import find
from pointcore.plots.clouds import draw_labelled

# LAS's point formats before 6 hold no higher class.
FIRST_WIDE_FORMAT, HIGHEST_NARROW_CODE = 6, 31


class SceneJob(FileJob):
    ending = "_labelled"
    formats = io.WRITERS.keys() - {".pts"}  # PTS has no column for a class.
    report_type = FileResult

    def __init__(self, model: SceneSegmenter, settings: ScenePredictionSettings, progress: bool) -> None:
        self.model, self.settings, self.progress = model, settings, progress
        self.crs = stated_crs(settings.crs)

    def __call__(self, source: Path, target: Path | None) -> FileResult:
        assert target is not None
        model, cloud = self.model, io.read(source, self.settings.columns).with_crs(self.crs)
        inputs = scene_inputs(cloud, model.attributes, str(source), self.crs)
        prediction = label(model, inputs, len(cloud), self.progress)
        labels, notes = prediction.labels[inputs.rows], inputs.notes
        if left := len(cloud) - len(labels):
            notes.append(f"Left {left:,} points as they were: withheld, classed as noise, or invalid.")
        if self.settings.preview:
            points = np.column_stack(inputs.columns[:3])
            draw_labelled(self.settings.preview, points, labels, model.class_names, model.class_codes)
        del inputs
        labelled = _with_classes(cloud, prediction)
        lost = io.write(target, labelled)
        return FileResult(
            input=source,
            output=target,
            shares=FileResult.shares_of(labels, model.class_names),
            lost=tuple(lost),
            notes=(*labelled.notes, *notes, *lost.notes),
        )


def _with_classes(cloud: PointCloud, prediction: ScenePrediction) -> PointCloud:
    """Earlier classes move to another field. A point that got no class keeps its own."""
    attributes, notes = dict(cloud.attributes), []

    def set_aside(name: str) -> None:
        other = name
        while other in attributes:
            other = f"previous_{other}"
        attributes[other] = attributes[name]
        notes.append(f"The input's {name} is kept as {other}.")

    field, codes = find(attributes, FIELD) or FIELD, prediction.codes
    earlier = attributes.get(field, np.array(NEVER_CLASSIFIED))
    if is_text(earlier) or earlier.any():
        set_aside(field)
    codes = np.where(codes == NO_LABEL, NEVER_CLASSIFIED if is_text(earlier) else earlier, codes)
    attributes[field] = codes.astype(np.uint8) if (codes == codes.clip(0, 255).round()).all() else codes
    if "confidence" in attributes:
        set_aside("confidence")
    attributes["confidence"] = prediction.confidence
    header = cloud.las_header
    if header and header.point_format.id < FIRST_WIDE_FORMAT and prediction.codes.max() > HIGHEST_NARROW_CODE:
        header = widened(header)
        notes.append(f"Its point format holds no class over 31, so LAS gets format {header.point_format.id}.")
    return replace(cloud, attributes=attributes, las_header=header, notes=(*cloud.notes, *notes))
