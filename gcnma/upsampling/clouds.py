"""Upsampling an array of points."""

import functools
from typing import Any

import numpy as np

from gcnma.model import GCNMA
from gcnma.upsampling.network import children
from pointcore.atomic import PathLike
from pointcore.clouds import distinct_rows, finite_rows
from pointcore.errors import InputError, whole_number
from pointcore.io.cloud import as_points

DEFAULT_PRESET = "gcnma_x4"
MIN_POINTS = 16
MAX_OUTPUT_POINTS = 100_000_000

ModelLike = GCNMA | PathLike | None


def upsample(
    points: Any, ratio: int | None = None, model: ModelLike = None, progress: bool = False
) -> np.ndarray:
    """Returns `ratio` new points for each distinct, finite point of a cloud.

    Args:
        points: `(N, 3)`, in any unit and at any distance from the origin.
        ratio: A whole number from 2. None is the model's own, which is 4 for the default.
        model: A `GCNMA`, a preset's name or folder, or a run folder. None is `gcnma_x4`.
        progress: Shows a progress bar.

    Returns:
        `(ratio × N, 3)` float64, in the input's units. Each point's children are together, in the
        input's order. Repeated points count once, and rows that are not finite are dropped.
    """
    points = as_points(points)
    parents = points[surface_rows(points)]
    model = resolve_model(model)
    return descendants(model, parents, resolve_ratio(ratio, model), False, progress).reshape(-1, 3)


def resolve_model(model: ModelLike) -> GCNMA:
    if isinstance(model, GCNMA):
        return model
    return _default_model() if model in (None, DEFAULT_PRESET) else GCNMA.from_preset(model)


def resolve_ratio(ratio: float | None, model: GCNMA) -> int:
    if ratio is None:
        return model.ratio
    return whole_number("ratio", int(ratio) if isinstance(ratio, float) and ratio.is_integer() else ratio, 2)


@functools.cache
def _default_model() -> GCNMA:
    return GCNMA.from_preset(DEFAULT_PRESET)


def surface_rows(points: np.ndarray, name: str = "The cloud") -> np.ndarray:
    """Returns the first row of each distinct, finite point, in the cloud's order."""
    finite = finite_rows(points)
    rows = finite[np.sort(distinct_rows(points[finite])[0])]
    if len(rows) < MIN_POINTS:
        raise InputError(
            f"{name} has too few points to hold a surface: {len(rows)} distinct and finite, "
            f"of the {MIN_POINTS} needed."
        )
    return rows


def descendants(
    model: GCNMA, parents: np.ndarray, ratio: int, keep_parents: bool, progress: bool
) -> np.ndarray:
    """Returns `(N, ratio, 3)` new points, or one fewer each if the parents are to stay among them."""
    passes = 1
    while model.ratio**passes < ratio:
        passes += 1
    if len(parents) * model.ratio**passes > MAX_OUTPUT_POINTS:
        raise InputError(
            f"A ratio of {ratio} on {len(parents):,} points passes the limit of {MAX_OUTPUT_POINTS:,}."
        )
    family = parents[:, None]
    for _ in range(passes):
        family = children(model, family.reshape(-1, 3), progress).reshape(len(parents), -1, 3)
    if not np.isfinite(family).all():
        raise InputError("The model gave points that are not finite.")
    return _spread_out(family, parents, ratio - keep_parents, keep_parents)


def _spread_out(family: np.ndarray, parents: np.ndarray, count: int, keep_parents: bool) -> np.ndarray:
    """Keeps `count` of each parent's candidates, by farthest-point sampling within the family."""
    if count == family.shape[1]:
        return family
    everyone = np.arange(len(family))
    gaps = np.linalg.norm(family - parents[:, None], axis=-1)
    chosen = np.empty((len(family), count, 3))
    for turn in range(count):
        pick = gaps.argmax(axis=1)
        chosen[:, turn] = family[everyone, pick]
        distances = np.linalg.norm(family - chosen[:, turn, None], axis=-1)
        gaps = np.minimum(gaps, distances) if turn or keep_parents else distances
        gaps[everyone, pick] = -1
    return chosen
