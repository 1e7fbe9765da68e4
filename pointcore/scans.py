"""Which rows of a scan are measurements, and which of those belong to a surface."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pointcore.clouds import finite_rows

# A point's reach is the distance to its sixth neighbour: about the spacing, where that is even.
REACH_NEIGHBOUR = 6
NEIGHBOURS = 12
# A stray's reach is this many times its neighbours' median,
DETACHED = 4
# or this many times the whole cloud's, and its densest neighbour's too.
REMOTE = 8
# Points form no sheet or line if their least variance is over this share of their greatest.
SCATTERED = 0.1
POINTS_AT_A_TIME = 1 << 17


def valid_rows(points: np.ndarray) -> np.ndarray:
    """Leaves out rows that are not finite, and repeats of (0, 0, 0) off the surface, which mean no return."""
    rows = finite_rows(points)
    is_zero = np.count_nonzero(points, axis=1)[rows] == 0
    others = rows[~is_zero]
    if is_zero.sum() < 2 or len(others) <= NEIGHBOURS:
        return rows
    ranges = np.linalg.norm(points[others], axis=1)
    near = np.unique(points[others[np.argsort(ranges)[:1024]]], axis=0)
    closest = near[np.argsort(np.linalg.norm(near, axis=1))[:NEIGHBOURS]]
    return others if ranges.min() > 1.5 * np.median(reach_of(KDTree(near), closest)) else rows


def search_tree(points: np.ndarray) -> KDTree:
    return KDTree(points, balanced_tree=False, compact_nodes=False)


def reach_of(tree: KDTree, points: np.ndarray) -> np.ndarray:
    return tree.query(points, [min(REACH_NEIGHBOUR + 1, tree.n)], workers=-1)[0][:, 0]


def find_strays(tree: KDTree) -> tuple[np.ndarray, np.ndarray]:
    """Returns, for each of more than `NEIGHBOURS` distinct points, whether it is a stray, and its reach."""
    points = tree.data
    reach, neighbours = np.empty(tree.n), np.empty((tree.n, NEIGHBOURS), np.int32)
    chunks = np.array_split(tree.indices, tree.n // POINTS_AT_A_TIME + 1)
    for rows in chunks:
        distances, neighbours[rows] = tree.query(points[rows], range(2, NEIGHBOURS + 2), workers=-1)
        reach[rows] = distances[:, REACH_NEIGHBOUR - 1]
    strays = np.empty(tree.n, bool)
    for rows in chunks:
        strays[rows] = reach[rows] > DETACHED * np.median(reach[neighbours[rows]], axis=1)
    remote = np.flatnonzero(reach > REMOTE * np.median(reach))
    strays[remote] |= reach[remote] > REMOTE * reach[neighbours[remote]].min(axis=1)
    if strays[remote].any():
        strays[remote] |= _in_haze(points, remote, neighbours[remote], strays[remote])
    return strays, reach


def _in_haze(
    points: np.ndarray, rows: np.ndarray, neighbours: np.ndarray, detached: np.ndarray
) -> np.ndarray:
    """Finds outliers that are so many that they are each other's neighbours.

    Such a group fills a volume, and meets the surface abruptly. A scan's far parts thin out by degrees.
    """
    around = points[neighbours]
    variances = np.linalg.svd(around - around.mean(axis=1, keepdims=True), compute_uv=False) ** 2
    scattered = variances[:, 2] > SCATTERED * variances[:, 0]
    starts, columns = np.nonzero(np.isin(neighbours, rows))
    links = (np.ones(len(starts)), (starts, np.searchsorted(rows, neighbours[starts, columns])))
    groups = connected_components(coo_array(links, (len(rows),) * 2), directed=False)[1]
    sizes = np.bincount(groups)
    is_haze = (np.bincount(groups, scattered | detached) > sizes / 2) & (np.bincount(groups, detached) > 0)
    return is_haze[groups]
