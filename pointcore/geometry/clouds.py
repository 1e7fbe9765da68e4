"""Helpers for whole clouds, in NumPy. Those that take `xp` serve a graph too."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial import KDTree

# A round of farthest-point sampling considers the gaps above this share of the widest.
CONTENDING = 0.85


def unit_sphere(points: Any, xp: Any = np) -> tuple[Any, Any]:
    """Returns the centre and radius, ready to broadcast, that take `(..., N, 3)` clouds to radius 1."""
    centre = xp.mean(points, -2)[..., None, :]
    radius = xp.max(xp.sum((points - centre) ** 2, -1), -1)[..., None, None] ** 0.5
    return centre, xp.where(radius > 0, radius, radius + 1)


def normalised(points: Any, xp: Any = np) -> Any:
    centre, radius = unit_sphere(points, xp)
    return (points - centre) / radius


def search_tree(points: np.ndarray) -> KDTree:
    return KDTree(points, balanced_tree=False, compact_nodes=False)


def distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the first row of each distinct point in lexical order, and each row's place among those."""
    order, steps = np.arange(len(points)), _first_differences(points)
    if not (steps >= 0).all():  # A cloud that is in order already needs no sort.
        order = np.lexsort(points.T[::-1])
        steps = _first_differences(points[order])
    is_new = np.append(True, steps != 0)[: len(points)]
    places = np.empty(len(points), np.intp)
    places[order] = np.cumsum(is_new) - 1
    return order[is_new], places


def _first_differences(points: np.ndarray) -> np.ndarray:
    """Returns the step from each row to the next, in the first column where they differ."""
    steps = np.diff(points[:, -1])
    for column in points.T[-2::-1]:
        steps = np.where(column[1:] == column[:-1], steps, np.diff(column))
    return steps


def spread_rows(count: int, most: int) -> np.ndarray:
    """Returns a fixed sample of that many rows. An even stride could follow a scan's own pattern."""
    return (
        np.arange(count) if count <= most else np.unique(np.random.default_rng(0).integers(count, size=most))
    )


def in_blocks(
    work: Callable[[np.ndarray], Any], rows: np.ndarray, size: int = 1 << 14, each: Callable[..., Any] = map
) -> Any:
    """Joins what `work` gives for each block of the rows, an array or a tuple of them, to bound memory.

    Args:
        each: Runs the blocks, as `map` or a pool's does.
    """
    parts = list(each(work, (rows[start : start + size] for start in range(0, max(len(rows), 1), size))))
    if isinstance(parts[0], tuple):
        return tuple(map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts)


def finite_rows(points: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isfinite(points).all(axis=1))


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Returns `count` rows of distinct points by farthest-point sampling from row 0.

    Each prefix is itself a Poisson-disk set. A point that is farther from the chosen ones than all its
    neighbours are will be chosen at that very distance, so each round takes many such points at once.
    """
    tree = KDTree(points, balanced_tree=False)
    gaps = np.linalg.norm(points - points[0], axis=1)
    chosen_at = np.full(len(points), -np.inf)
    chosen_at[0] = np.inf
    while (widest := gaps.max()) > 0 and (chosen := np.count_nonzero(chosen_at >= widest)) < count:
        contenders = min(2 * int(chosen), len(points))
        rows = np.argpartition(gaps, -contenders)[-contenders:]
        rows = rows[gaps[rows] > widest * CONTENDING]
        rows = rows[np.argsort(-gaps[rows], kind="stable")]
        rows = np.delete(rows, KDTree(points[rows]).query_pairs(widest, output_type="ndarray")[:, 1])
        chosen_at[rows] = gaps[rows]
        near = KDTree(points[rows]).sparse_distance_matrix(tree, widest, output_type="ndarray")
        np.minimum.at(gaps, near["j"], near["v"])
    return np.argsort(-chosen_at, kind="stable")[:count]
