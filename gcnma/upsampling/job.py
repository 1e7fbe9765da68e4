"""Upsampling one file, whose new points are written as they are made."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gcnma.settings import DensifySettings
from gcnma.upsampler import Upsampler
from gcnma.upsampling.densifier import TILE_POINTS, Densifier
from gcnma.upsampling.network import Network
from gcnma.upsampling.normals import with_normals
from gcnma.upsampling.options import check_total
from gcnma.upsampling.preview import Preview
from gcnma.upsampling.scan import Scan
from gcnma.upsampling.spacing import SpacingFiller
from gcnma.upsampling.surface_index import SurfaceIndex, Tile
from gcnma.upsampling.surfaces import MIN_POINTS
from pointcore import io
from pointcore.files.jobs import FileJob, FileReport
from pointcore.geometry.scans import valid_rows
from pointcore.io.blending import blend
from pointcore.io.classes import is_noise
from pointcore.io.cloud import PointCloud, Stream
from pointcore.io.crs import stated_crs
from pointcore.io.mesh import MESH_SAMPLES, on_surface
from pointcore.io.names import NORMAL, SYNTHETIC, find, find_all
from pointcore.messages.errors import InputError

MAX_POINTS = 2_000_000_000
# Normals are fitted to the whole output, in memory.
MAX_WITH_NORMALS = 50_000_000
MESH_OVERSAMPLING = 4
# A job of fewer output points is done before XLA would have compiled the model,
WORTH_COMPILING = 160_000
# unless it is one of more files than this.
MANY_FILES = 20


@dataclass(frozen=True, kw_only=True)
class UpsampleReport(FileReport):
    """What went into an upsampled file.

    Attributes:
        measured: Rows of the input that the output holds unchanged.
        invalid: Rows dropped, as not finite or as marks for no return.
        added: New points.
        strays: Distinct points on no surface, which got no new ones around them.
        noise: Rows that the file marks as withheld or noise. They are kept, and are no part of the surface.
        sampled: Points that stood for a mesh, or 0.
    """

    measured: int
    invalid: int
    added: int
    strays: int
    noise: int
    sampled: int

    def results(self) -> list[str]:
        remarks = {
            f"Sampled {self.sampled:,} points on the mesh": self.sampled,
            f"Dropped {self.invalid:,} invalid rows: not finite, or (0, 0, 0) for no return": self.invalid,
            f"Added nothing around {self.noise:,} points that are withheld or classed as noise": self.noise,
            f"Added nothing around {self.strays:,} stray points": self.strays,
        }
        counts = f"{self.measured + self.added:,} points ({self.measured:,} measured, {self.added:,} new)"
        return [*filter(remarks.get, remarks), f"Wrote {counts} to {Path(self.output or '').resolve()}"]


class UpsampleJob(FileJob):
    ending = "_dense"
    formats = io.WRITERS
    report_type = UpsampleReport

    def __init__(self, model: Upsampler, settings: DensifySettings, files: int, progress: bool) -> None:
        self.model, self.settings, self.files, self.progress = model, settings, files, progress
        self.crs = stated_crs(settings.crs)

    def __call__(self, source: Path, target: Path | None) -> UpsampleReport:
        assert target is not None
        settings = self.settings
        cloud, sampled, invalid = self._read(source)
        noisy = is_noise(cloud)
        chosen = _in_classes(cloud, settings.classes, source) & ~noisy
        rows = np.flatnonzero(chosen)
        network = self._network(len(rows))
        scan = Scan(
            cloud,
            rows,
            replace(settings, scan_lines=settings.scan_lines and not sampled),
            self.crs,
            str(source),
        )
        index, kept = scan.index, np.flatnonzero(~chosen) if settings.resample else np.arange(len(cloud))
        maker = self._maker(scan, network, len(kept))
        total = len(kept) + maker.count

        cloud, mark = _with_room_for_new_points(cloud, target)
        picture = Preview(index, total) if settings.preview else None

        def chunks() -> Iterator[PointCloud]:
            for start in range(0, len(kept), TILE_POINTS):
                yield cloud.take(kept[start : start + TILE_POINTS])
            for tile in tiles:
                if len(tile.points):
                    yield _with_attributes(tile, cloud, index, mark)

        with closing(maker.tiles(self.progress)) as tiles:
            stream: Iterable[PointCloud] = map(picture.record, chunks()) if picture else chunks()
            if settings.normals:
                cloud, stream = with_normals(scan, cloud, list(stream), len(kept))
            lost = io.write(target, Stream(cloud, stream, total, maker.margin, maker.resolution))
        if picture and settings.preview:
            picture.draw(settings.preview)
        unmarked = [] if mark else [f"the mark `{SYNTHETIC}`: the new points come last"]
        return UpsampleReport(
            input=source,
            output=target,
            lost=(*lost, *unmarked),
            notes=(*cloud.notes, *scan.notes, *lost.notes),
            measured=len(kept),
            invalid=invalid,
            added=maker.count,
            strays=index.distinct - len(index.merged) - index.parent_count,
            noise=int(noisy.sum()),
            sampled=sampled,
        )

    def _maker(self, scan: Scan, network: Network, kept: int) -> Densifier | SpacingFiller:
        settings, distinct = self.settings, scan.index.distinct
        if settings.fills:
            return scan.by_spacing(network, self.progress)
        present = kept + distinct * settings.resample
        total = settings.points or present + round(((settings.ratio or self.model.ratio) - 1) * distinct)
        check_total(total, present, MAX_WITH_NORMALS if settings.normals else MAX_POINTS, scan.index.name)
        return scan.by_count(network, total - kept, not settings.resample)

    def _read(self, source: Path) -> tuple[PointCloud, int, int]:
        """Returns the valid points, how many were sampled on a mesh, and how many rows were invalid."""
        cloud, sampled = io.read(source, self.settings.columns).with_crs(self.crs), 0
        if cloud.faces is not None:
            usual, total = max(MESH_SAMPLES, len(cloud)), self.settings.points
            sampled = usual if total is None else max(min(usual, total // self.model.ratio), MIN_POINTS)
            cloud = on_surface(cloud, source, sampled, MESH_OVERSAMPLING)
        valid = valid_rows(cloud.points)
        return cloud if len(valid) == len(cloud) else cloud.take(valid), sampled, len(cloud) - len(valid)

    def _network(self, points: int) -> Network:
        settings = self.settings
        work = max(points * max(self.model.ratio, settings.ratio or 0), settings.points or 0)
        is_worth_it = work > WORTH_COMPILING or self.files > MANY_FILES or settings.fills
        network = Network(self.model, is_worth_it if settings.jit_compile is None else settings.jit_compile)
        if points * self.model.ratio > WORTH_COMPILING:  # A smaller cloud's refusal must not wait for XLA.
            network.prepare()
        return network


def _with_attributes(tile: Tile, cloud: PointCloud, index: SurfaceIndex, mark: str | None) -> PointCloud:
    new = blend(cloud, tile.points, *index.neighbours(tile)) if cloud.attributes else PointCloud(tile.points)
    if mark:
        new.attributes[mark] = np.ones_like(new.attributes[mark])
    return new


def _in_classes(cloud: PointCloud, classes: Collection[int] | None, source: Path) -> np.ndarray:
    if classes is None:
        return np.ones(len(cloud), bool)
    name = find(cloud.attributes, "classification")
    if name is None:
        raise InputError(f"{source} has no classification, which `classes` needs.")
    chosen = np.isin(cloud.attributes[name], list(classes))
    if not chosen.any():
        present = ", ".join(map(str, np.unique(cloud.attributes[name])[:32]))
        raise InputError(f"{source} has no points of `classes` {list(classes)}, only of {present}.")
    return chosen


def _with_room_for_new_points(cloud: PointCloud, output: Path) -> tuple[PointCloud, str | None]:
    """Returns the cloud with a field that marks new points, if its file will have fields, and that name."""
    attributes = dict(cloud.attributes)
    for name in find_all(attributes, NORMAL) or ():  # A box's normals may have been read as integers.
        attributes[name] = attributes[name].astype(np.result_type(attributes[name], np.float32), copy=False)
    mark = find(attributes, SYNTHETIC) or SYNTHETIC
    if io.names_its_columns(output, cloud):
        attributes.setdefault(mark, np.zeros(len(cloud), np.uint8))
    return replace(cloud, attributes=attributes), mark if mark in attributes else None
