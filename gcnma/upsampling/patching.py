"""Covers a cloud with overlapping patches, and gives each point to the patch where it is most central."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

# How many patches a point is in, on average, before any are added for badly covered points.
OVERLAP = 2.1
# A point is badly covered unless it is in this inner share of some patch.
CORE = 0.8
RELAXATIONS, PULL = 3, 0.35


@dataclass
class Patches:
    """Attributes:
    rows: `(patches, size)` indices into the cloud.
    owned: `(patches, size)` booleans, true exactly once for each target.
    """

    rows: np.ndarray
    owned: np.ndarray


def cover(tree: KDTree, targets: np.ndarray, size: int) -> Patches:
    """Places patches by point count and not by distance, so that dense regions get more of them.

    Args:
        tree: Of the whole cloud, from which the patches take their points. So tiles leave no seams.
        targets: The rows to cover, in rising order.
    """
    if tree.n <= size:
        return Patches(np.arange(tree.n)[None], np.isin(np.arange(tree.n), targets)[None])
    points, core = tree.data[targets], int(CORE * size)
    centres = np.array(list(_cell_centres(points, int(np.ceil(OVERLAP * len(points) / size)))))
    rows = tree.query(centres, size, workers=-1)[1]
    for _ in range(RELAXATIONS):
        # Each patch moves towards the points that it serves worst, which leaves fewer slivers uncovered.
        ranks, owners = np.divmod(_best_places(rows, targets), len(rows))
        weights = np.where(ranks < size, (ranks / size) ** 3, 0)
        totals = np.bincount(owners, weights, len(rows))
        pulls = np.column_stack([np.bincount(owners, weights * axis, len(rows)) for axis in points.T])
        centres += PULL * (pulls - totals[:, None] * centres) / totals.clip(1e-9)[:, None]
        rows = tree.query(centres, size, workers=-1)[1]

    patches = list(rows)
    uncovered = dict.fromkeys(targets[_best_places(rows, targets) >= core * len(rows)].tolist())
    while uncovered:
        patches.append(tree.query(tree.data[uncovered.popitem()[0]], size)[1])
        for row in uncovered.keys() & set(patches[-1][:core].tolist()):
            del uncovered[row]
    rows = np.array(patches)
    owned = np.zeros(rows.T.shape, bool)
    owned.flat[_best_places(rows, targets)] = True
    needed = owned.any(axis=0)
    return Patches(rows[needed], owned.T[needed])


def _best_places(rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Returns each target's first place in `rows.T.flat`, which is its most central, or one past the end."""
    flat = rows.T.ravel()
    found = np.searchsorted(targets, flat).clip(max=len(targets) - 1)
    places = np.flatnonzero(targets[found] == flat)
    best = np.full(len(targets), rows.size)
    np.minimum.at(best, found[places], places)
    return best


def _cell_centres(points: np.ndarray, cells: int) -> Iterator[np.ndarray]:
    """Splits across the widest axis, again and again, into cells of equal count."""
    if cells == 1:
        yield points.mean(axis=0)
        return
    cut = len(points) * (cells // 2) // cells
    order = np.argpartition(points[:, points.var(axis=0).argmax()], cut)
    yield from _cell_centres(points[order[:cut]], cells // 2)
    yield from _cell_centres(points[order[cut:]], cells - cells // 2)
