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
    owned: `(patches, size)` booleans, true exactly once for each point of the cloud.
    """

    rows: np.ndarray
    owned: np.ndarray


def cover(points: np.ndarray, size: int) -> Patches:
    """Places patches by point count and not by distance, so that dense regions get more of them."""
    if len(points) <= size:
        return Patches(np.arange(len(points))[None], np.ones((1, len(points)), bool))
    tree = KDTree(points)
    cells = _cell_centres(points, int(np.ceil(OVERLAP * len(points) / size)))
    patches = list(tree.query(list(cells), size, workers=-1)[1])
    core = int(CORE * size)
    covered = np.zeros(len(points), bool)
    for patch in patches:
        covered[patch[:core]] = True
    for row in np.flatnonzero(~covered):
        if not covered[row]:
            patches.append(tree.query(points[row], size)[1])
            covered[patches[-1][:core]] = True

    rows = np.array(patches)
    # Column by column, a point's first appearance is its most central one.
    first = np.unique(rows.T, return_index=True)[1]
    owned = np.zeros(rows.T.shape, bool)
    owned.flat[first] = True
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
