"""Upsampling an array of points."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np

from gcnma.settings import LINE_PRESET, DensifySettings
from gcnma.upsampler import Upsampler
from gcnma.upsampling.densifier import Densifier
from gcnma.upsampling.network import Network
from gcnma.upsampling.options import ModelLike, check_total, resolve_model
from gcnma.upsampling.scan import Scan
from gcnma.upsampling.spacing import SpacingFiller
from pointcore.geometry.scans import valid_rows
from pointcore.io.cloud import PointCloud
from pointcore.io.crs import stated_crs
from pointcore.messages.errors import InputError, whole_number
from pointcore.messages.progress import Advance, counting_points
from pointcore.models.inference import uses_of

MAX_POINTS = 100_000_000
# A model's first few calls for so few new points run without XLA, which would take seconds to compile it.
UNCOMPILED_CALLS, UNCOMPILED_POINTS = 4, 25_000


class Options(TypedDict, total=False):
    """The keywords that do not change what `upsample` returns."""

    count: int | None
    spacing: float | None
    density: float | None
    max_distance: float | None
    crs: Any
    sensor: Sequence[float] | None
    rings: Any
    scan_lines: bool
    line_model: str
    jit_compile: bool | None


@overload
def upsample(
    points: Any,
    ratio: float | None = None,
    model: ModelLike = None,
    progress: bool = False,
    *,
    normals: Literal[False] = False,
    return_parents: Literal[False] = False,
    **options: Unpack[Options],
) -> np.ndarray: ...
@overload
def upsample(
    points: Any,
    ratio: float | None = None,
    model: ModelLike = None,
    progress: bool = False,
    *,
    normals: bool = False,
    return_parents: bool = False,
    **options: Unpack[Options],
) -> tuple[np.ndarray, ...]: ...
def upsample(
    points: Any,
    ratio: float | None = None,
    model: ModelLike = None,
    progress: bool = False,
    *,
    count: int | None = None,
    spacing: float | None = None,
    density: float | None = None,
    max_distance: float | None = None,
    crs: Any = None,
    sensor: Sequence[float] | None = None,
    rings: Any = None,
    scan_lines: bool = True,
    line_model: str = LINE_PRESET,
    jit_compile: bool | None = None,
    normals: bool = False,
    return_parents: bool = False,
) -> np.ndarray | tuple[np.ndarray, ...]:
    """Returns `ratio` new points for each distinct, valid point of a cloud, or fills it to a spacing.

    For example, to carry colours along:

        dense, parents = gcnma.upsample(points, ratio=2.5, return_parents=True)
        dense_colours = colours[parents]

    Or to get a cloud that is ready for meshing:

        dense, normals = gcnma.upsample(points, spacing=0.05, normals=True)

    Args:
        points: `(N, 3)`, in any unit and at any distance from the origin.
        ratio: Any number from 1, which only removes noise. None is the model's own: 4 by default.
        model: A `GCNMA`, any Keras model that `CustomUpsampler` takes, a preset's name or folder, a run
            folder or a `.keras` file. None is `gcnma_x4`.
        progress: Shows a progress bar.
        count: The number of points to return, in place of `ratio`.
        spacing: Fills every surface to this spacing instead, in the unit of x (metres, for degrees).
        density: The same, as points to a square metre.
        max_distance: Farthest that a new point may lie from a given one, and the widest hole to fill.
        crs: The coordinate system, such as "EPSG:4326", or "local" for plain lengths.
        sensor: `(3,)` where the sensor stood. A spinning LiDAR's place is found without it.
        rings: `(N,)` each point's ring, if known.
        scan_lines: Fills between scan lines, where the cloud has them.
        line_model: The preset or run that judges the points between them.
        jit_compile: Compiling takes seconds, and makes later calls fast. None does so unless this is one of
            the first four calls, and a small one. The two ways differ only in rounding.
        normals: Also returns `(M, 3)` unit normals.
        return_parents: Also returns the input row that each point came from.

    Returns:
        `(M, 3)` float64 points in the input's units, then whichever of normals and parents were asked for.

        By ratio, M is `round(ratio × N)`. Each point's children are together, in the input's order. At a
        whole ratio each has exactly that many, and a stray is repeated. At any other, a stray appears once,
        and the other points make up for it. By spacing, the valid input rows come first, unchanged.
    """
    count = None if count is None else whole_number("count", count)
    settings = DensifySettings.pick(locals() | {"points": count, "resample": not (spacing or density)})
    cloud, upsampler = PointCloud(points), resolve_model(model)
    if rings is not None:
        if np.shape(rings) != (len(cloud),):
            raise InputError(f"`rings` must have shape ({len(cloud)},), not {np.shape(rings)}.")
        cloud = PointCloud(cloud.points, {"ring": rings})
    with counting_points("Upsampling", len(cloud), progress) as advance:
        dense, parents, scan = _upsampled(cloud, upsampler, settings, stated_crs(crs), advance)
    for note in scan.notes:
        warnings.warn(note, stacklevel=2)
    results = [dense, *([scan.normals(dense)] if normals else []), *[parents] * return_parents]
    return tuple(results) if len(results) > 1 else dense


def _upsampled(
    cloud: PointCloud, model: Upsampler, settings: DensifySettings, crs: Any, advance: Advance
) -> tuple[np.ndarray, np.ndarray, Scan]:
    """Returns the points and parents that `upsample` describes."""
    valid = valid_rows(cloud.points)
    scan = Scan(cloud, valid, settings, crs, "The cloud")
    index = scan.index
    count = settings.points or round((settings.ratio or model.ratio) * index.distinct)
    is_worth_it = next(uses_of(model)) >= UNCOMPILED_CALLS or count > UNCOMPILED_POINTS or settings.fills
    network = Network(model, is_worth_it if settings.jit_compile is None else settings.jit_compile)
    maker: SpacingFiller | Densifier
    if settings.fills:
        unchanged, maker = valid, scan.by_spacing(network, advance)
    else:
        check_total(count, index.distinct, MAX_POINTS, index.name)
        each, rest = divmod(count, index.distinct)
        unchanged = np.repeat(np.concatenate([index.strays, index.merged]), 1 if rest else each)
        maker = scan.by_count(network, count - len(unchanged), False, advance)

    done = len(unchanged)
    dense, parents = np.empty((done + maker.count, 3)), np.empty(done + maker.count, np.int64)
    dense[:done], parents[:done] = cloud.points[unchanged], unchanged
    with closing(maker.tiles()) as tiles:
        for tile in tiles:
            rows = slice(done, done := done + len(tile.points))
            dense[rows], parents[rows] = tile.points, tile.parents
    order = slice(None) if settings.fills else np.argsort(parents, kind="stable")
    return dense[order], parents[order], scan
