"""Cuts a cloud into cells, and makes each a patch by adding the points around it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pointcore.geometry.cells import equal_cells
from pointcore.geometry.scans import NEIGHBOURS

# How far a patch reaches past its own cell, in spacings between points.
OVERLAP = 2.0
# However small a patch is, this share of it is its own cell.
LEAST_CELL_SHARE = 0.35


@dataclass
class Patches:
    """Overlapping patches that cover some rows of a cloud.

    Attributes:
        rows: `(patches, size)` indices into the cloud.
        owned: `(patches, size)` booleans, true exactly once for each target.
    """

    rows: np.ndarray
    owned: np.ndarray


def make_patches(
    tree: KDTree, targets: np.ndarray, size: int, neighbours: np.ndarray | None = None
) -> Patches:
    """Cells hold equal counts and not equal areas, so that dense regions get more of them.

    Args:
        tree: Of the whole cloud, from which the overlap is taken, so that tiles leave no seams.
        targets: The rows to cover.
        neighbours: Those of a `Graph` of the cloud, if it has one.
    """
    if tree.n <= size:
        return Patches(np.arange(tree.n)[None], np.isin(np.arange(tree.n), targets)[None])
    radius = math.sqrt(size / math.pi)  # Of a round patch, in spacings.
    share = max(max(1 - OVERLAP / radius, 0) ** 2, LEAST_CELL_SHARE)
    points = tree.data[targets]
    around = (
        tree.query(points, min(NEIGHBOURS + 1, size), workers=-1)[1]
        if neighbours is None
        else neighbours[targets]
    )
    cells = list(equal_cells(points, -(-len(points) // max(round(share * size), 1))))
    rows, is_taken = np.empty((len(cells), size), np.intp), np.zeros(tree.n, bool)

    def new_among(found: np.ndarray) -> np.ndarray:
        found = found[~is_taken[found]]
        is_taken[found] = True
        return found[np.sort(np.unique(found, return_index=True)[1])]

    for patch, cell in zip(rows, cells, strict=True):
        # The cell, then every point's nearest neighbour, then every second nearest, and so on.
        found = np.concatenate([new_among(targets[cell]), new_among(around[cell].T.ravel())])
        if len(found) < size:
            found = np.concatenate([found, new_among(tree.query(points[cell].mean(axis=0), size)[1])])
        patch[:], is_taken[found] = found[:size], False
    return Patches(rows, np.arange(size) < np.array([len(cell) for cell in cells])[:, None])
