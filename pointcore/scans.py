"""Which rows of a scan are measurements, and which of those belong to a surface."""

import numpy as np
from scipy.spatial import KDTree

from pointcore.clouds import finite_rows

# A point's reach is the distance to its sixth neighbour: about the spacing, where that is even.
REACH_NEIGHBOUR = 6
NEIGHBOURS = 12
# A stray's reach is this many times its neighbours' median,
DETACHED = 4
# or this many times the whole cloud's, among neighbours that are far denser or form no sheet or line.
REMOTE, SCATTERED = 8, 0.1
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
    usual, strays = np.median(reach), np.zeros(tree.n, bool)
    for rows in chunks:
        around = np.sort(reach[neighbours[rows]], axis=1)
        strays[rows] = reach[rows] > DETACHED * around[:, NEIGHBOURS // 2]
        is_remote = reach[rows] > REMOTE * usual
        remote = rows[is_remote]
        offsets = points[neighbours[remote]] - points[remote, None]
        variances = np.linalg.svd(offsets - offsets.mean(axis=1, keepdims=True), compute_uv=False) ** 2
        strays[remote] |= variances[:, 2] > SCATTERED * variances[:, 0]
        strays[remote] |= reach[remote] > REMOTE * around[is_remote, 0]
    remote = np.flatnonzero(reach > REMOTE * usual)
    strays[remote] |= strays[neighbours[remote]].mean(axis=1) > 0.5  # A few line up by chance.
    return strays, reach
