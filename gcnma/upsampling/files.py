"""Upsampling a file, whose new points are written as they are made."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gcnma.upsampling.densifier import TILE_POINTS, Densifier
from gcnma.upsampling.network import Network
from gcnma.upsampling.options import ModelLike, check_amount, check_total, resolve_model
from gcnma.upsampling.preview import Preview
from gcnma.upsampling.sites import MIN_POINTS, Sites
from pointcore import atomic, io
from pointcore.atomic import PathLike
from pointcore.errors import InputError
from pointcore.io.blending import blend
from pointcore.io.cloud import PointCloud, Stream
from pointcore.io.mesh import MESH_SAMPLES, on_surface
from pointcore.io.names import NORMAL, SYNTHETIC, find, find_all
from pointcore.plots.figures import check_picture
from pointcore.scans import valid_rows

SAMPLE = Path(__file__).parents[1] / "samples" / "chair.xyz"
MAX_POINTS = 2_000_000_000
MESH_OVERSAMPLING = 4
# A smaller job is done before XLA would have compiled the model.
WORTH_COMPILING = 160_000


@dataclass(frozen=True)
class UpsampleReport:
    """What went into an upsampled file.

    Attributes:
        measured: Rows of the input that the output holds unchanged.
        invalid: Rows dropped, as not finite or as marks for no return.
        added: New points.
        strays: Distinct points on no surface, which got no new ones around them.
        sampled: Points that stood for a mesh, or 0.
        lost: What the output's format cannot hold.
    """

    measured: int
    invalid: int
    added: int
    strays: int
    sampled: int
    lost: tuple[str, ...]


def upsample_file(
    input: PathLike,
    output: PathLike,
    ratio: float | None = None,
    model: ModelLike = None,
    preview: PathLike | None = None,
    progress: bool = False,
    *,
    points: int | None = None,
    resample: bool = False,
    classes: Collection[int] | None = None,
    max_distance: float | None = None,
    jit_compile: bool | None = None,
) -> UpsampleReport:
    """Writes a file's valid points unchanged, then `ratio − 1` new ones for each distinct point.

    Args:
        input, output: Files of `io`. A mesh is sampled on its surface. The input is never overwritten.
        ratio, model, progress, max_distance: As for `upsample`.
        preview: Where to draw the cloud before and after, such as "dense.png".
        points: The number of points to write in all, in place of `ratio`.
        resample: Replaces the measured points by new ones too, which removes noise.
        classes: Densifies only the points with these classification codes, and keeps the others.
        jit_compile: Compiling takes seconds, and pays over many files. None compiles for a large one alone.
    """
    check_amount(ratio, "points", points, max_distance)
    io.check_writable(output)
    if preview:
        check_picture(preview)
    atomic.check_outputs([output, preview] if preview else [output], [input])
    model = resolve_model(model)
    cloud = io.read(input)
    sampled = 0 if cloud.faces is None else _mesh_samples(cloud, points, model.ratio)
    if sampled:
        cloud = on_surface(cloud, input, sampled, MESH_OVERSAMPLING)
    valid = valid_rows(cloud.points)
    invalid, cloud = len(cloud) - len(valid), cloud if len(valid) == len(cloud) else cloud.take(valid)

    chosen = _in_classes(cloud, classes, input)
    rows = np.flatnonzero(chosen)
    work = max(len(rows) * max(model.ratio, ratio or 0), points or 0)
    network = Network(model, work > WORTH_COMPILING if jit_compile is None else jit_compile)
    if len(rows) * model.ratio > WORTH_COMPILING:  # A smaller cloud's refusal must not wait for the compiler.
        network.prepare()
    surface = Sites(cloud.points, rows, cloud.crs, str(input))
    kept = np.flatnonzero(~chosen) if resample else np.arange(len(cloud))
    replaced = surface.distinct * resample
    total = points or len(kept) + replaced + round(((ratio or model.ratio) - 1) * surface.distinct)
    check_total(total, len(kept) + replaced, MAX_POINTS, str(input))
    densifier = Densifier(network, surface, total - len(kept), not resample, max_distance)

    cloud, mark = _with_room_for_new_points(cloud, output)
    picture = Preview(surface, total) if preview else None

    def chunks() -> Iterator[PointCloud]:
        for start in range(0, len(kept), TILE_POINTS):
            yield cloud.take(kept[start : start + TILE_POINTS])
        for tile in densifier.tiles(progress):
            if len(tile.points):
                yield _with_attributes(tile.points, cloud, surface, mark)

    stream = map(picture.record, chunks()) if picture else chunks()
    lost = io.write(output, Stream(cloud, stream, total, densifier.margin, densifier.resolution))
    if picture and preview:
        picture.draw(preview)
    lost += [] if mark else [f"the mark `{SYNTHETIC}`: the new points come last"]
    return UpsampleReport(len(kept), invalid, total - len(kept), len(surface.strays), sampled, tuple(lost))


def _with_attributes(points: np.ndarray, cloud: PointCloud, surface: Sites, mark: str | None) -> PointCloud:
    new = blend(cloud, points, *surface.neighbours(points)) if cloud.attributes else PointCloud(points)
    if mark:
        new.attributes[mark] = np.ones_like(new.attributes[mark])
    return new


def _mesh_samples(mesh: PointCloud, points: int | None, ratio: int) -> int:
    usual = max(MESH_SAMPLES, len(mesh))
    return usual if points is None else max(min(usual, points // ratio), MIN_POINTS)


def _in_classes(cloud: PointCloud, classes: Collection[int] | None, source: PathLike) -> np.ndarray:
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


def _with_room_for_new_points(cloud: PointCloud, output: PathLike) -> tuple[PointCloud, str | None]:
    """Returns the cloud with a field that marks new points, if its file will have fields, and that name."""
    attributes = dict(cloud.attributes)
    for name in find_all(attributes, NORMAL) or ():  # A box's normals may have been read as integers.
        attributes[name] = attributes[name].astype(np.result_type(attributes[name], np.float32), copy=False)
    mark = find(attributes, SYNTHETIC) or SYNTHETIC
    if io.names_its_columns(output, cloud):
        attributes.setdefault(mark, np.zeros(len(cloud), np.uint8))
    return replace(cloud, attributes=attributes), mark if mark in attributes else None
