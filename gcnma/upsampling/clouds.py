"""Upsampling an array of points."""

from typing import Any

import numpy as np

from gcnma.upsampling.densifier import Densifier
from gcnma.upsampling.network import Network
from gcnma.upsampling.options import ModelLike, check_amount, check_total, resolve_model
from gcnma.upsampling.sites import Sites
from pointcore.io.cloud import as_points
from pointcore.scans import valid_rows

MAX_POINTS = 100_000_000


def upsample(
    points: Any,
    ratio: float | None = None,
    model: ModelLike = None,
    progress: bool = False,
    *,
    count: int | None = None,
    max_distance: float | None = None,
) -> np.ndarray:
    """Returns `ratio` new points for each distinct, valid point of a cloud.

    Args:
        points: `(N, 3)`, in any unit and at any distance from the origin.
        ratio: Any number above 1. None is the model's own, which is 4 for the default.
        model: A `GCNMA`, a preset's name or folder, or a run folder. None is `gcnma_x4`.
        progress: Shows a progress bar.
        count: The number of points to return, in place of `ratio`.
        max_distance: Farthest that a new point may lie from a given one.

    Returns:
        `(round(ratio × N), 3)` float64, in the input's units. Each point's children are together, in
        the input's order. A stray stays as the one point that it is, and the others make up for it.
    """
    check_amount(ratio, "count", count, max_distance)
    points, model = as_points(points), resolve_model(model)
    surface = Sites(points, valid_rows(points))
    count = count or round((ratio or model.ratio) * surface.distinct)
    check_total(count, surface.distinct, MAX_POINTS, "The cloud")
    dense, parents, done = np.empty((count, 3)), np.empty(count, np.int64), len(surface.strays)
    dense[:done], parents[:done] = points[surface.strays], surface.strays
    for tile in Densifier(Network(model), surface, count - done, False, max_distance).tiles(progress):
        rows = slice(done, done := done + len(tile.points))
        dense[rows], parents[rows] = tile.points, tile.parents
    return dense[np.argsort(parents, kind="stable")]
