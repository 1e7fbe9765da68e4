"""Upsampling one piece of a file."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from gcnma.settings import DensifySettings
from gcnma.upsampling.densifier import Densifier
from gcnma.upsampling.network import Network
from gcnma.upsampling.normals import has_normals, having_normals, with_normals
from gcnma.upsampling.options import check_total
from gcnma.upsampling.scan import Scan
from gcnma.upsampling.spacing import SpacingFiller
from gcnma.upsampling.surface_index import NewPoints, SurfaceIndex
from pointcore.geometry.scans import valid_rows
from pointcore.io.blending import blend
from pointcore.io.classes import FIELD, is_noise
from pointcore.io.cloud import PointCloud
from pointcore.io.crs import stated_crs
from pointcore.io.names import find
from pointcore.messages.errors import TooFewPoints
from pointcore.messages.progress import Advance
from pointcore.surveys.pieces import Piece
from pointcore.surveys.tiles import Tile

MAX_POINTS = 2_000_000_000
# Normals are fitted to a piece's whole output, in memory.
MAX_WITH_NORMALS = 50_000_000


class DensePiece:
    """Plans a piece's new points, and then makes them.

    Args:
        piece: Its cloud has the output's attributes.
        tile: Of the survey, if the file is one. It gets only the new points that lie in it.
        mark: The attribute that marks a new point, if any.
        advance: Receives each share of the piece's work as it is done.

    Attributes:
        counts: As `UpsampleReport` names them. "added" is whole once the new points are made.
        refusal: Why the piece has no surface, if it has none.
    """

    def __init__(
        self,
        piece: Piece,
        tile: Tile | None,
        network: Network,
        settings: DensifySettings,
        name: str,
        mark: str | None,
        advance: Advance,
    ) -> None:
        self.piece, self.tile, self.settings, self.mark, self.advance = piece, tile, settings, mark, advance
        self.cloud = cloud = piece.cloud
        is_valid, is_own, noisy = np.zeros(len(cloud), bool), piece.is_own, is_noise(cloud)
        is_valid[valid_rows(cloud.points)] = True
        chosen = is_valid & ~noisy
        if settings.classes is not None:
            chosen &= np.isin(
                cloud.attributes[find(cloud.attributes, FIELD) or FIELD], list(settings.classes)
            )
        self.scan: Scan | None = None
        self.refusal: TooFewPoints | None = None
        try:
            self.scan = Scan(
                cloud, np.flatnonzero(chosen), settings, stated_crs(settings.crs), name, piece.is_inside
            )
        except TooFewPoints as error:
            self.refusal = error
        self.is_present = is_valid & ~(chosen & (settings.resample and self.scan is not None))
        self.kept = np.flatnonzero(self.is_present & is_own)
        self.maker = self._maker(self.scan, network) if self.scan else None
        self.counts = {
            "measured": len(self.kept),
            "invalid": int(np.sum(is_own & ~is_valid)),
            "added": 0,
            "strays": int(is_own[self.scan.index.idle_rows()].sum()) if self.scan else 0,
            "noise": int(np.sum(is_own & is_valid & noisy)),
        }

    def output(self) -> tuple[PointCloud, Generator[PointCloud, None, None]]:
        """Returns the rows that are kept, and the new points as they are made."""
        if not (self.settings.normals and self.scan):
            kept = self.cloud.take(self.kept)
            if self.settings.normals and not has_normals(kept):  # There is no surface to take them from.
                kept = having_normals(kept, np.tile([0, 0, 1], (len(kept), 1)))
            return kept, self._new_points()
        buffer = np.setdiff1d(np.flatnonzero(self.is_present), self.kept, assume_unique=True)
        measured = [self.cloud.take(rows) for rows in (self.kept, buffer)]
        kept, _, *new = with_normals(
            self.scan, [*measured, *self._new_points()], len(self.kept) + len(buffer)
        )
        return kept, (cloud for cloud in new)

    def _maker(self, scan: Scan, network: Network) -> Densifier | SpacingFiller:
        settings, distinct, kept = self.settings, scan.index.distinct, len(self.kept)
        if settings.fills:
            return scan.by_spacing(network, self.advance)
        present = kept + distinct * settings.resample
        total = settings.points or present + round(((settings.ratio or network.ratio) - 1) * distinct)
        check_total(total, present, MAX_WITH_NORMALS if settings.normals else MAX_POINTS, scan.index.name)
        return scan.by_count(network, total - kept, not settings.resample, self.advance)

    def _new_points(self) -> Generator[PointCloud, None, None]:
        if not (self.scan and self.maker):
            self.advance(1)
            return
        with closing(self.maker.tiles()) as parts:
            for part in parts:
                is_own = self.piece.box.holds(part.points) | (not self.settings.fills)
                is_own &= self.tile.owns(part.points) if self.tile else True
                part = part if is_own.all() else part.take(is_own)
                if len(part.points):
                    self.counts["added"] += len(part.points)
                    yield self._with_attributes(part, self.scan.index)

    def _with_attributes(self, part: NewPoints, index: SurfaceIndex) -> PointCloud:
        cloud = self.cloud
        new = (
            blend(cloud, part.points, *index.neighbours(part))
            if cloud.attributes
            else PointCloud(part.points)
        )
        if self.mark:
            new.attributes[self.mark] = np.ones_like(new.attributes[self.mark])
        return new
