"""Labelling one file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.models.scene_segmenter import SceneSegmenter
from pcgat.results import FileResult
from pcgat.scenes.fields import ClassFields
from pcgat.scenes.inputs import scene_inputs
from pcgat.scenes.labelling import Labeller, ScenePrediction
from pcgat.settings import ScenePredictionSettings
from pointcore import io
from pointcore.files.jobs import FileJob
from pointcore.geometry.clouds import spread_rows
from pointcore.io.cloud import Stream
from pointcore.io.crs import stated_crs
from pointcore.messages.errors import TooFewPoints
from pointcore.messages.progress import Advance, counting_points, weighted
from pointcore.plots.clouds import draw_labelled
from pointcore.surveys.pieces import Cutting, Piece, Pieces
from pointcore.surveys.tiles import Tile

# The buffer is in point spacings, and wide enough to show the ground beyond a large roof.
CUTTING = Cutting(size=400_000, buffer=100)
# A small file costs about as much as this many points, for deciding whether to compile.
FILE_POINTS = 10_000
MOST_DRAWN = 2_000_000


class SceneJob(FileJob):
    ending = "_labelled"
    formats = io.WRITERS.keys() - {".pts"}  # PTS has no column for a class.
    report_type = FileResult

    def __init__(
        self, model: SceneSegmenter, settings: ScenePredictionSettings, files: int, progress: bool
    ) -> None:
        self.model, self.settings, self.files, self.progress = model, settings, files, progress
        self.crs, self.cutting = stated_crs(settings.crs), CUTTING

    def __call__(self, source: Path, target: Path | None, tile: Tile | None = None) -> FileResult:
        assert target is not None
        model, settings, head = self.model, self.settings, io.read_head(source)
        labeller = self._labeller(head.points) if head else None
        with Pieces(
            source,
            self.cutting,
            tile,
            target.parent,
            settings.columns,
            lambda cloud: cloud.with_crs(self.crs),
        ) as pieces:
            labeller, fields = (
                labeller or self._labeller(pieces.count),
                ClassFields(pieces.like, model.class_codes),
            )
            with counting_points("Labelling", pieces.count, self.progress) as advance:
                summaries = list(
                    pieces.map(
                        lambda piece: self._label(piece, pieces, labeller, fields, str(source), advance)
                    )
                )
            lost = io.write(target, Stream(fields.like, pieces.in_order(), pieces.count))
        counts = np.sum([each.counts for each in summaries], axis=0)
        notes = [*pieces.notes, *dict.fromkeys(note for each in summaries for note in each.notes)]
        if left := pieces.count - counts.sum():
            notes.append(f"Left {left:,} points as they were: withheld, classed as noise, or invalid.")
        if settings.preview and counts.any():
            drawn = np.vstack([each.drawn for each in summaries])
            draw_labelled(
                settings.preview, drawn[:, :3], drawn[:, 3].astype(int), model.class_names, model.class_codes
            )
        return FileResult(
            input=source,
            output=target,
            shares=FileResult.shares_of(counts, model.class_names),
            lost=tuple(lost),
            notes=(*fields.like.notes, *notes, *lost.notes),
        )

    def _labeller(self, points: int) -> Labeller:
        return Labeller(self.model, points + (self.files - 1) * FILE_POINTS)

    def _label(
        self,
        piece: Piece,
        pieces: Pieces,
        labeller: Labeller,
        fields: ClassFields,
        name: str,
        advance: Advance,
    ) -> "_Summary":
        cloud, is_own, drawn, notes = piece.cloud, piece.is_own, np.empty((0, 4)), []
        try:
            inputs = scene_inputs(
                cloud, self.model.attributes, name, self.crs, None if pieces.is_alone else pieces.like
            )
        except TooFewPoints:
            if pieces.is_alone:
                raise
            prediction = ScenePrediction.blank(len(cloud))
        else:
            prediction, notes = labeller.label(inputs, is_own, weighted(advance, piece.share)), inputs.notes
            if self.settings.preview:
                rows = spread_rows(len(inputs.rows), int(MOST_DRAWN * piece.share))
                drawn = np.column_stack(
                    [*(axis[rows] for axis in inputs.columns[:3]), prediction.labels[inputs.rows[rows]]]
                )
        labelled, own = fields.filled(cloud, prediction), np.flatnonzero(is_own)
        pieces.put(labelled if len(own) == len(cloud) else labelled.take(own), piece.rows[own])
        counts = np.bincount(
            prediction.labels[prediction.labels != NO_LABEL], minlength=self.model.num_classes
        )
        return _Summary(counts, notes, drawn[drawn[:, 3] != NO_LABEL])


class _Summary(NamedTuple):
    """Of a piece: the points in each class, what was assumed, and some points with their labels to draw."""

    counts: np.ndarray
    notes: list[str]
    drawn: np.ndarray
