"""Upsampling an array of points."""

import warnings
from contextlib import closing
from typing import Any, Literal, overload

import numpy as np

from gcnma.settings import DensifySettings
from gcnma.upsampling.densifier import Densifier
from gcnma.upsampling.network import Network
from gcnma.upsampling.options import ModelLike, check_total, resolve_model
from gcnma.upsampling.surface_index import SurfaceIndex
from pointcore.geometry.scans import valid_rows
from pointcore.io.cloud import as_points
from pointcore.io.crs import stated_crs
from pointcore.messages.errors import whole_number

MAX_POINTS = 100_000_000


@overload
def upsample(
    points: Any,
    ratio: float | None = None,
    model: ModelLike = None,
    progress: bool = False,
    *,
    count: int | None = None,
    max_distance: float | None = None,
    crs: Any = None,
    return_parents: Literal[False] = False,
) -> np.ndarray: ...
@overload
def upsample(
    points: Any,
    ratio: float | None = None,
    model: ModelLike = None,
    progress: bool = False,
    *,
    count: int | None = None,
    max_distance: float | None = None,
    crs: Any = None,
    return_parents: Literal[True],
) -> tuple[np.ndarray, np.ndarray]: ...
def upsample(
    points: Any,
    ratio: float | None = None,
    model: ModelLike = None,
    progress: bool = False,
    *,
    count: int | None = None,
    max_distance: float | None = None,
    crs: Any = None,
    return_parents: bool = False,
) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    """Returns `ratio` new points for each distinct, valid point of a cloud.

    For example, to carry colours along:

        dense, parents = gcnma.upsample(points, ratio=2.5, return_parents=True)
        dense_colours = colours[parents]

    Args:
        points: `(N, 3)`, in any unit and at any distance from the origin.
        ratio: Any number above 1. None is the model's own, which is 4 for the default.
        model: A `GCNMA`, any Keras model that `CustomUpsampler` takes, a preset's name or folder, a run
            folder or a `.keras` file. None is `gcnma_x4`.
        progress: Shows a progress bar.
        count: The number of points to return, in place of `ratio`.
        max_distance: Farthest that a new point may lie from a given one.
        crs: The coordinate system, such as "EPSG:4326", or "local" for plain lengths.
        return_parents: Also returns the input row that each point came from.

    Returns:
        `(round(ratio × N), 3)` float64, in the input's units. Each point's children are together, in the
        input's order. At a whole ratio each has exactly that many, and a stray is repeated. At any other,
        a stray appears once, and the other points make up for it.
    """
    count = None if count is None else whole_number("count", count)
    DensifySettings(ratio=ratio, points=count, max_distance=max_distance)  # It checks them.
    points, upsampler = as_points(points), resolve_model(model)
    surface = SurfaceIndex(points, valid_rows(points), stated_crs(crs))
    for note in surface.notes:
        warnings.warn(note, stacklevel=2)
    count = count or round((ratio or upsampler.ratio) * surface.distinct)
    check_total(count, surface.distinct, MAX_POINTS, "The cloud")

    each, rest = divmod(count, surface.distinct)
    repeated = np.repeat(np.concatenate([surface.strays, surface.merged]), 1 if rest else each)
    dense, parents, done = np.empty((count, 3)), np.empty(count, np.int64), len(repeated)
    dense[:done], parents[:done] = points[repeated], repeated
    densifier = Densifier(Network(upsampler), surface, count - done, False, max_distance)
    with closing(densifier.tiles(progress)) as tiles:
        for tile in tiles:
            rows = slice(done, done := done + len(tile.points))
            dense[rows], parents[rows] = tile.points, tile.parents
    order = np.argsort(parents, kind="stable")
    return (dense[order], parents[order]) if return_parents else dense[order]
