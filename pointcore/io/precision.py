"""Whether a narrower type is enough for some values."""

import numpy as np
from numpy.typing import DTypeLike

from pointcore.io.cloud import Stream

# Below this, float64 holds every whole number.
EXACT = 2**53
# From here on a number is a map coordinate or a time, and float32 must hold it exactly or not at all.
MAP_SIZED = 1e5
# Relative to the largest value: what arithmetic in float64, such as a LAS file's scale and offset, leaves.
NOISE = 1e-13
ROWS_AT_A_TIME = 1 << 16


def is_whole(values: np.ndarray) -> bool:
    return values.dtype.kind in "biu" or bool((np.rint(values) == values).all())


def holds(kind: DTypeLike, values: np.ndarray) -> bool:
    """Says whether that type holds every value exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        typed = values.astype(kind)
        # Comparing directly finds a changed sign, and converting back finds a 64-bit integer's lost digits.
        return all(np.array_equal(each, values, True) for each in (typed, typed.astype(values.dtype)))


def float32_error(stream: Stream) -> float | None:
    """Returns the most that float32 moves a coordinate of `like`, or None if the cloud needs float64.

    It needs that if float32 would change a digit that a coordinate has, or is too coarse for new points.
    """
    points = stream.like.points
    largest = np.max(abs(points), axis=0, initial=0, where=np.isfinite(points))
    farthest = largest + stream.margin
    if (farthest >= np.finfo(np.float32).max).any():
        return None
    if (np.spacing(farthest.astype(np.float32)) > stream.resolution).any():
        return None
    worst = 0.0
    for start in range(0, len(points), ROWS_AT_A_TIME):
        values = points[start : start + ROWS_AT_A_TIME].ravel()
        values = values[np.isfinite(values) & (values != values.astype(np.float32))]
        errors = abs(values - values.astype(np.float32))
        # Rounding to this power of ten undoes the error, so a value with no finer digit keeps all it has.
        steps = 10 ** np.ceil(np.log10(np.maximum(2 * errors, 1e-100)))
        finer = abs(values - np.round(values / steps) * steps) > NOISE * largest.max()
        if (finer | (abs(values) >= MAP_SIZED)).any():
            return None
        worst = max(worst, errors.max(initial=0))
    return worst
