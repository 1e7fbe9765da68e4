"""Joins what the pieces of a file give into one output."""

import itertools
from collections.abc import Collection, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gcnma.settings import DensifySettings
from gcnma.upsampling.network import Network
from gcnma.upsampling.normals import having_normals
from gcnma.upsampling.options import check_total
from gcnma.upsampling.piece import MAX_POINTS, DensePiece
from gcnma.upsampling.preview import Preview
from gcnma.upsampling.report import UpsampleReport
from gcnma.upsampling.surface_index import SurfaceIndex
from pointcore import io
from pointcore.geometry.scans import valid_rows
from pointcore.io.cloud import PointCloud, Stream
from pointcore.io.lost import Lost
from pointcore.io.names import NORMAL, SYNTHETIC, find, find_all
from pointcore.messages.errors import InputError, TooFewPoints
from pointcore.messages.progress import Advance, counting_points, weighted
from pointcore.surveys.pieces import Piece, Pieces
from pointcore.surveys.spool import Spool
from pointcore.surveys.tiles import Tile


class _Summary(NamedTuple):
    """What is left of a finished piece. `bounds` is its margin and resolution, as for a `Stream`."""

    counts: dict[str, int]
    notes: list[str]
    bounds: tuple[np.ndarray, np.ndarray] | None
    refusal: TooFewPoints | None


class Writing:
    """Writes a file's measured points, in their order, and then the new ones.

    A lone piece's new points are written as they are made. Any others wait on disk, since a header needs
    their number.
    """

    def __init__(
        self,
        pieces: Pieces,
        tile: Tile | None,
        network: Network,
        settings: DensifySettings,
        source: Path,
        target: Path,
    ) -> None:
        self.pieces, self.tile, self.network, self.settings = pieces, tile, network, settings
        self.source, self.target = source, target
        self.index: SurfaceIndex | None = None  # The preview's close-up is in the first piece.
        valid = valid_rows(pieces.like.points)
        self.like = pieces.like if len(valid) == len(pieces.like) else pieces.like.take(valid)
        if settings.classes is not None:
            _check_classes(self.like, settings.classes, source, must_occur=pieces.is_alone)
        if not (pieces.is_alone or settings.fills):
            check_total(int(pieces.count * (settings.ratio or network.ratio)), 0, MAX_POINTS, str(source))
        self.mark = _mark_of(self.like, target)

    def run(self, progress: bool, sampled: int) -> UpsampleReport:
        pieces = self.pieces
        with (
            counting_points("Upsampling", pieces.count, progress) as advance,
            closing(Spool(None if pieces.is_alone else self.target.parent)) as spool,
        ):
            if pieces.is_alone:
                (dense,) = pieces.map(lambda piece: self._dense(piece, advance))
                new, summaries = self._started(dense), [_summary(dense)]
                added = dense.maker.count if dense.maker else 0
            else:
                summaries = list(
                    pieces.map(lambda piece: self._put_aside(self._dense(piece, advance), spool))
                )
                new = (cloud for number in range(len(summaries)) for cloud, _ in spool.read(number))
                added = sum(each.counts["added"] for each in summaries)
            refusals = [each.refusal for each in summaries if each.refusal]
            if len(refusals) == len(summaries) and not self.tile:
                raise refusals[0]
            counts: dict[str, Any] = {
                name: sum(each.counts[name] for each in summaries) for name in summaries[0].counts
            }
            counts["added"] = added
            with closing(new):
                lost = self._write(
                    new, counts["measured"] + added, [each.bounds for each in summaries if each.bounds]
                )
        notes = dict.fromkeys(note for each in summaries for note in each.notes)
        unmarked = [] if self.mark else [f"the mark `{SYNTHETIC}`: the new points come last"]
        return UpsampleReport(
            input=self.source,
            output=self.target,
            lost=(*lost, *unmarked),
            notes=(*self.like.notes, *pieces.notes, *notes, *lost.notes),
            sampled=sampled,
            **counts,
        )

    def _dense(self, piece: Piece, advance: Advance) -> DensePiece:
        piece = replace(piece, cloud=_with_room_for_new_points(piece.cloud, self.mark))
        name, advance = str(self.source), weighted(advance, piece.share)
        return DensePiece(piece, self.tile, self.network, self.settings, name, self.mark, advance)

    def _started(self, dense: DensePiece) -> Generator[PointCloud, None, None]:
        """Hands the piece's measured points over, and returns its new ones."""
        if self.settings.preview and dense.scan and self.index is None:
            self.index = dense.scan.index
        kept, new = dense.output()
        self.pieces.put(kept, dense.piece.rows[dense.kept])
        return new

    def _put_aside(self, dense: DensePiece, spool: Spool) -> _Summary:
        with closing(self._started(dense)) as new:
            for cloud in new:
                spool.add(dense.piece.number, cloud)
        return _summary(dense)

    def _write(
        self, new: Iterable[PointCloud], total: int, bounds: list[tuple[np.ndarray, np.ndarray]]
    ) -> Lost:
        like = _with_room_for_new_points(self.like, self.mark)
        if self.settings.normals:
            like = having_normals(like, np.resize([0.6, -0.8], like.points.shape))
        chunks: Iterable[PointCloud] = itertools.chain(self.pieces.in_order(), new)
        picture = self.index and Preview(self.index, self.like, self.pieces.count, total)
        stream = Stream(like, map(picture.record, chunks) if picture else chunks, total)
        if bounds:
            margins, resolutions = zip(*bounds, strict=True)
            stream.margin = np.max(margins, axis=0) + (self.tile.buffer if self.tile else 0)
            stream.resolution = np.min(resolutions, axis=0)
        lost = io.write(self.target, stream)
        if picture and self.settings.preview:
            picture.draw(self.settings.preview)
        return lost


def _summary(dense: DensePiece) -> _Summary:
    bounds = (dense.maker.margin, dense.maker.resolution) if dense.maker else None
    return _Summary(dense.counts, dense.scan.notes if dense.scan else [], bounds, dense.refusal)


def _check_classes(cloud: PointCloud, classes: Collection[int], source: Path, must_occur: bool) -> None:
    name = find(cloud.attributes, "classification")
    if name is None:
        raise InputError(f"{source} has no classification, which `classes` needs.")
    if must_occur and not np.isin(cloud.attributes[name], list(classes)).any():
        present = ", ".join(map(str, np.unique(cloud.attributes[name])[:32]))
        raise InputError(f"{source} has no points of `classes` {list(classes)}, only of {present}.")


def _mark_of(cloud: PointCloud, output: Path) -> str | None:
    """Returns the field that marks new points, unless the output will have no named fields."""
    return find(cloud.attributes, SYNTHETIC) or (SYNTHETIC if io.names_its_columns(output, cloud) else None)


def _with_room_for_new_points(cloud: PointCloud, mark: str | None) -> PointCloud:
    attributes = dict(cloud.attributes)
    for name in find_all(attributes, NORMAL) or ():  # A box's normals may have been read as integers.
        attributes[name] = attributes[name].astype(np.result_type(attributes[name], np.float32), copy=False)
    if mark:
        attributes.setdefault(mark, np.zeros(len(cloud), np.uint8))
    return replace(cloud, attributes=attributes)
