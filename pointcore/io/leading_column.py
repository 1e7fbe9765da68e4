"""Whether the first of four unnamed columns of numbers is x, or an id or a time that comes before x."""

import numpy as np

from pointcore.io.precision import is_whole

EARTH_RADIUS = (6.3e6, 6.4e6)
# Map coordinates and clock times lie at least this far from zero.
FAR = 1e4
# The extents of x and y seldom differ by more than this factor.
ALIKE = 4


def may_precede_x(columns: list[np.ndarray]) -> bool:
    """Takes four columns. A doubt costs the user one flag, and a wrong guess costs the whole cloud."""
    known = np.logical_and.reduce([np.isfinite(values) for values in columns])
    first, second, third, fourth = (np.asarray(values[known], np.float64) for values in columns)
    if len(first) < 2:
        return False
    steps = np.diff(first)
    if len(first) > 2 and (steps == 1).all():
        return True
    ordered = len(first) > 2 and bool((steps >= 0).all() or (steps <= 0).all())
    # Whole numbers after coordinates with decimals are an intensity or a label, and not z.
    coded = is_whole(fourth) and np.ptp(fourth) > 0 and not is_whole(third)

    dwarfs = abs(second).max() < abs(first).min() / 100
    if _is_far(first) and not _is_far(second) and (dwarfs or not _are_alike(first, second)):
        return True
    if _is_far(second) and _is_far(third) and not _is_far(fourth):
        radius = np.linalg.norm([first[0], second[0], third[0]])
        unit = fourth.min() >= 0 and fourth.max() <= 1
        return not EARTH_RADIUS[0] < radius < EARTH_RADIUS[1] and (
            ordered or not _is_far(first) or not (coded or unit)
        )
    if _is_far(first) and _is_far(second) and not _is_far(third):
        return False
    if not (ordered or is_whole(first)) or _is_grid(first, second):
        return False
    if is_whole(first) and _may_be_id(first, second, fourth, ordered):
        return True
    return ordered and not coded and _may_be_time(first, second, third)


def _is_far(values: np.ndarray) -> bool:
    return bool(abs(values).min() > max(FAR, np.ptp(values)))


def _are_alike(x: np.ndarray, y: np.ndarray) -> bool:
    return bool(np.ptp(y) / ALIKE <= np.ptp(x) <= np.ptp(y) * ALIKE)


def _is_grid(x: np.ndarray, y: np.ndarray) -> bool:
    """Both repeat their values, and either at the same step or in every pairing."""
    xs, ys = np.unique(x), np.unique(y)
    if not (1 < len(xs) <= len(x) / 2 and 1 < len(ys) <= len(y) / 2):
        return False
    return len(xs) * len(ys) == len(x) or 0.5 <= np.diff(xs).min() / np.diff(ys).min() <= 2


def _may_be_id(first: np.ndarray, second: np.ndarray, fourth: np.ndarray, ordered: bool) -> bool:
    """Whole numbers that name each point, or each scan, line or class."""
    if first.min() < 0:
        return False
    count, distinct, extent = len(first), len(np.unique(first)), np.ptp(first)
    if count > 2 and np.mean(np.diff(first) == 1) > 0.8:
        return True
    if is_whole(second):
        # Coordinates this close together would share a value somewhere.
        return distinct == count > 2 and extent < max(1.5 * count, count**2 / 10)
    return distinct > count / 2 or (not is_whole(fourth) and (ordered or distinct <= 32))


def _may_be_time(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> bool:
    """Rows in order of x jump about in y. In order of time they follow a path, or come at a steady rate."""
    follows_path = len(first) > 20 and all(
        np.median(abs(np.diff(values))) < values.std() / 5 for values in (second, third)
    )
    return follows_path or not _are_alike(first, second) or (_is_steady(first) and not _is_steady(second))


def _is_steady(values: np.ndarray) -> bool:
    steps = abs(np.diff(values))
    return bool(steps.std() < steps.mean() / 4)
