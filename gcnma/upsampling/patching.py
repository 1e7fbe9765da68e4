"""Cuts a cloud into cells, and makes each a patch by adding the points around it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

# The share of a patch that is its own cell. A wider rim is a little more accurate, and a small cloud can
# afford one.
CELL_SHARE, SMALL_CELL_SHARE, SMALL_CLOUD = 0.64, 0.35, 10_000
RIM_NEIGHBOURS, SMALL_RIM_NEIGHBOURS = 12, 48


@dataclass
class Patches:
    """Attributes:
    rows: `(patches, size)` indices into the cloud.
    owned: `(patches, size)` booleans, true exactly once for each target.
    """

    rows: np.ndarray
    owned: np.ndarray


def cover(tree: KDTree, targets: np.ndarray, size: int) -> Patches:
    """Cells hold equal counts and not equal areas, so that dense regions get more of them.

    Args:
        tree: Of the whole cloud, from which the rims are taken. So tiles leave no seams.
        targets: The rows to cover.
    """
    if tree.n <= size:
        return Patches(np.arange(tree.n)[None], np.isin(np.arange(tree.n), targets)[None])
    small = tree.n <= SMALL_CLOUD
    share, reach = (SMALL_CELL_SHARE, SMALL_RIM_NEIGHBOURS) if small else (CELL_SHARE, RIM_NEIGHBOURS)
    points = tree.data[targets]
    neighbours = tree.query(points, min(reach, size), workers=-1)[1]
    cells = list(_cells(points, np.arange(len(points)), -(-len(points) // max(int(share * size), 1))))
    rows = np.empty((len(cells), size), np.intp)
    for patch, cell in zip(rows, cells, strict=True):
        # The cell, then every point's nearest neighbour, then every second nearest, and so on.
        found = _without_repeats(np.concatenate([targets[cell], neighbours[cell].T.ravel()]))
        if len(found) < size:
            found = _without_repeats(np.concatenate([found, tree.query(points[cell].mean(axis=0), size)[1]]))
        patch[:] = found[:size]
    return Patches(rows, np.arange(size) < np.array([len(cell) for cell in cells])[:, None])


def _without_repeats(rows: np.ndarray) -> np.ndarray:
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _cells(points: np.ndarray, rows: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Splits across the widest axis, again and again, into cells of equal count."""
    if count == 1:
        yield rows
        return
    cut, own = len(rows) * (count // 2) // count, points[rows]
    rows = rows[np.argpartition(own[:, own.var(axis=0).argmax()], cut)]
    yield from _cells(points, rows[:cut], count // 2)
    yield from _cells(points, rows[cut:], count - count // 2)
