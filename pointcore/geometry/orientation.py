"""Which way each normal faces: towards the sensor, up from the ground, or out of an object."""

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from pointcore.geometry.clouds import search_tree, spread_rows
from pointcore.geometry.scans import radii_among
from pointcore.geometry.vectors import dot, perpendicular, spiral, unit

# The signs are settled among this many points, from this many views.
MOST_POINTS, VIEWS = 150_000, 96
# A view's pixels are this many neighbourhood radii wide, so that few are empty where there is a surface.
PIXEL = 1.3
NEIGHBOURS, SMOOTHING_ROUNDS = 8, 4
# A point's side is sure if its votes lean this far. Others follow their neighbours.
SURE = 0.6
# A cloud is land if it is under this share as tall as it is wide, and under that share of it is closed.
LOW, CLOSED = 0.5, 0.5
# A normal with less than this of z is a wall's, which faces the way that it is seen from.
WALL = 0.1
# Breaks the tie between an open sheet's two sides, in favour of the upper one.
PREFERRED = unit(np.array([0.1, 0.2, 1]))


def towards(normals: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return np.where(dot(normals, directions)[:, None] < 0, -normals, normals)


def outwards(tree: KDTree, normals: np.ndarray, is_on_map: bool = False) -> np.ndarray:
    """Turns each normal to the side that can be seen from outside the cloud, or for land from above it.

    Args:
        is_on_map: The cloud is known to be a place, with z up.
    """
    rows = spread_rows(tree.n, MOST_POINTS)
    sample = tree if len(rows) == tree.n else search_tree(tree.data[rows])
    extent = np.diff(np.quantile(sample.data, [0.01, 0.99], axis=0), axis=0)[0]
    is_land = extent[2] < LOW * extent[:2].max()
    if not (is_land and is_on_map):
        settled, closed = _settled(sample, normals[rows], spiral(VIEWS, np.pi))
        is_land &= closed < CLOSED
    if is_land:
        settled = _settled(sample, normals[rows], spiral(VIEWS // 3, np.radians(70)))[0]
    normals = towards(normals, settled if sample is tree else settled[sample.query(tree.data, workers=-1)[1]])
    if is_land:
        normals[normals[:, 2] < -WALL] *= -1
        normals[:, 2] = abs(normals[:, 2])
    return normals


def looks_seen_from_origin(points: np.ndarray, origin: np.ndarray) -> bool:
    """Says whether this is a depth camera's frame: even among the rays from `origin`, though not in space."""
    rays = unit(points - origin)
    if abs(rays.mean(axis=0)).max() < 0.8:
        return False
    sample = spread_rows(len(points), 2000)
    in_view, in_space = (
        np.quantile(radii_among(each, each[sample]), [0.15, 0.85]) for each in (rays, points)
    )
    return bool(in_view[1] * in_space[0] * 1.15 < in_view[0] * in_space[1])


def _settled(tree: KDTree, normals: np.ndarray, views: np.ndarray) -> tuple[np.ndarray, float]:
    """Returns the turned normals, and the share of the points that show one side only."""
    distances, others = tree.query(tree.data, range(2, min(NEIGHBOURS + 2, tree.n + 1)), workers=-1)
    offsets = tree.data[others] - tree.data[:, None]
    steps = unit(offsets)
    own, theirs = dot(steps, normals[:, None]), dot(steps, normals[others])
    # Mirroring a normal across the step carries it round a bend, or to the far side of a thin plate.
    agreement = dot(normals[:, None], normals[others]) - 2 * own * theirs
    trust = abs(agreement) ** 4 * np.exp(-8 * (own**2 + theirs**2))

    votes = _votes(tree.data, normals, views, PIXEL * np.quantile(distances[:, -3], 0.75))
    lean, total = votes @ [1, -1], votes.sum(axis=1)
    for _ in range(SMOOTHING_ROUNDS):
        lean = lean + (trust * np.sign(agreement) * lean[others]).mean(axis=1)
        total = total + (trust * total[others]).mean(axis=1)
    is_sure = abs(lean) > SURE * total + 2
    signs, groups = _propagated(others, agreement, trust, np.sign(lean) * is_sure)
    is_free = np.bincount(groups, is_sure) == 0
    preference = np.bincount(groups, signs * (lean / (total + 1) + normals @ PREFERRED))
    signs[(is_free & (preference < 0))[groups]] *= -1
    return normals * signs[:, None], is_sure.mean()


def _votes(points: np.ndarray, normals: np.ndarray, views: np.ndarray, pixel: float) -> np.ndarray:
    """Returns how squarely, in all, each point is seen from its front and from its back."""
    votes = np.zeros((len(points), 2))
    for view, right in zip(views, perpendicular(views), strict=True):
        cells = np.floor(points @ np.column_stack([right, np.cross(view, right)]) / pixel).astype(np.int64)
        order = np.argsort(-points @ view)
        seen = order[np.unique((cells @ [1 << 31, 1])[order], return_index=True)[1]]
        facing = normals[seen] @ view
        votes[seen, (facing < 0).astype(int)] += facing**2
    return votes


def _propagated(
    others: np.ndarray, agreement: np.ndarray, trust: np.ndarray, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Carries the known signs along a minimum spanning tree (Hoppe et al., 1992).

    Returns:
        Each point's sign, and its connected group. A group with no known sign has an arbitrary one.
    """
    count = len(others)
    rows = np.repeat(np.arange(count), others.shape[1])
    groups = csgraph.connected_components(
        coo_array((2 - trust.ravel(), (rows, others.ravel())), (count, count))
    )[1]
    # One more node joins every group: by its known points, or else by any one.
    firsts = np.unique(groups, return_index=True)[1]
    roots = np.union1d(np.flatnonzero(known), firsts[np.bincount(groups, abs(known)) == 0])
    ends = (
        np.append(rows, roots).astype(np.int32),
        np.append(others, np.full(len(roots), count)).astype(np.int32),
    )
    costs = coo_array((np.append(2 - trust, np.full(len(roots), 0.5)), ends), (count + 1, count + 1))
    parents = csgraph.breadth_first_order(csgraph.minimum_spanning_tree(costs), count, directed=False)[1]
    parents[count] = count
    agreements = coo_array((np.append(np.sign(agreement), known[roots]), ends), costs.shape).tocsr()
    signs = np.where((agreements + agreements.T)[np.arange(count + 1), parents] < 0, -1, 1)
    while (parents != count).any():  # Each round halves every path to the root.
        signs, parents = signs * signs[parents], parents[parents]
    return signs[:count], groups
