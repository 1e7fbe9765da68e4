"""Covers a cloud with overlapping patches, and gives each point to the patch where it is most central."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

# How many patches a point is in, on average, before any are added for badly covered points.
OVERLAP = 2.0
# A point is badly covered unless it is in this inner share of some patch.
CORE = 0.8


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
    cells = _cell_centres(points, int(np.ceil(OVERLAP * len(points) / size)))
    patches = list(tree.query(list(cells), size, workers=-1)[1])
    uncovered = dict.fromkeys(targets[~np.isin(targets, np.array(patches)[:, :core])].tolist())
    while uncovered:
        patches.append(tree.query(tree.data[uncovered.popitem()[0]], size)[1])
        for row in uncovered.keys() & set(patches[-1][:core].tolist()):
            del uncovered[row]

    rows = np.array(patches)
    # Column by column, a point's first appearance is its most central one.
    present, first = np.unique(rows.T, return_index=True)
    owned = np.zeros(rows.T.shape, bool)
    owned.flat[first[np.searchsorted(present, targets)]] = True
    needed = owned.any(axis=0)
    return Patches(rows[needed], owned.T[needed])


def _cell_centres(points: np.ndarray, cells: int) -> Iterator[np.ndarray]:
    """Splits across the widest axis, again and again, into cells of equal count."""
    if cells == 1:
        yield points.mean(axis=0)
        return
    cut = len(points) * (cells // 2) // cells
    order = np.argpartition(points[:, points.var(axis=0).argmax()], cut)
    yield from _cell_centres(points[order[:cut]], cells // 2)
    yield from _cell_centres(points[order[cut:]], cells - cells // 2)
