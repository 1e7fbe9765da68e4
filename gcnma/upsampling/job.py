"""Upsampling one file."""

import math
from dataclasses import replace
from pathlib import Path

from gcnma.settings import DensifySettings
from gcnma.upsampler import Upsampler
from gcnma.upsampling.network import Network
from gcnma.upsampling.report import UpsampleReport
from gcnma.upsampling.surfaces import MIN_POINTS
from gcnma.upsampling.writing import Writing
from pointcore import io
from pointcore.files.jobs import FileJob
from pointcore.io.cloud import PointCloud
from pointcore.io.crs import stated_crs
from pointcore.io.mesh import MESH_SAMPLES, on_surface
from pointcore.surveys.pieces import Cutting, Pieces
from pointcore.surveys.tiles import Tile

MESH_OVERSAMPLING = 4
# A job of fewer output points is done before XLA would have compiled the model,
WORTH_COMPILING = 160_000
# unless it is one of more files than this.
MANY_FILES = 20
# The points in a piece, and in one whose output is held in memory too.
PIECE_POINTS, HELD_PIECE_POINTS = 400_000, 150_000
BUFFER_SPACINGS = 24


class UpsampleJob(FileJob):
    ending = "_dense"
    formats = io.WRITERS
    report_type = UpsampleReport

    def __init__(self, model: Upsampler, settings: DensifySettings, files: int, progress: bool) -> None:
        self.model, self.settings, self.files, self.progress = model, settings, files, progress
        self.crs = stated_crs(settings.crs)
        size = HELD_PIECE_POINTS if settings.fills or settings.normals else PIECE_POINTS
        self.cutting = Cutting(
            math.inf if settings.points else size, BUFFER_SPACINGS, 2 * (settings.max_distance or 0)
        )

    def __call__(self, source: Path, target: Path | None, tile: Tile | None = None) -> UpsampleReport:
        assert target is not None
        settings, cutting, head = self.settings, self.cutting, io.read_head(source)
        if settings.normals and head and not (head.crs or self.crs or settings.sensor):
            cutting = replace(cutting, size=math.inf)  # Only the whole of an object shows its outside.
        network = self._network(head.points) if head else None
        samples: list[int] = []

        def adapt(cloud: PointCloud) -> PointCloud:
            if cloud.faces is not None:
                usual = max(MESH_SAMPLES, len(cloud))
                wanted = settings.points // self.model.ratio if settings.points else usual
                samples.append(max(min(usual, wanted), MIN_POINTS))
                cloud = on_surface(cloud, source, samples[0], MESH_OVERSAMPLING)
            return cloud.with_crs(self.crs)

        with Pieces(source, cutting, tile, target.parent, settings.columns, adapt) as pieces:
            if samples:
                settings = replace(settings, scan_lines=False)
            writing = Writing(pieces, tile, network or self._network(pieces.count), settings, source, target)
            return writing.run(self.progress, sum(samples))

    def _network(self, points: int) -> Network:
        settings = self.settings
        work = max(points * max(self.model.ratio, settings.ratio or 0), settings.points or 0)
        is_worth_it = work > WORTH_COMPILING or self.files > MANY_FILES or settings.fills
        network = Network(self.model, is_worth_it if settings.jit_compile is None else settings.jit_compile)
        if points * self.model.ratio > WORTH_COMPILING:  # A smaller cloud's refusal must not wait for XLA.
            network.prepare()
        return network
