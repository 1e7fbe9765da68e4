"""Which rows of a scan are measurements, and which of those belong to a surface.

A function that takes `xp` runs in NumPy, or with `GRAPH` in a served graph.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from pointcore.geometry.arrays import NUMPY, ROWS_AT_A_TIME
from pointcore.geometry.clouds import search_tree
from pointcore.geometry.vectors import length

# A point's radius is the distance to its sixth neighbour: about the spacing, where that is even.
RADIUS_NEIGHBOUR = 6
NEIGHBOURS = 12
# A stray's radius is this many times its neighbours' median,
DETACHED = 4
# or this many times the whole cloud's, and its densest neighbour's too.
REMOTE = 8
# Points form no sheet or line if their least variance is over this share of their greatest.
SCATTERED = 0.1
# The origin is off the surface if it is farther from it than this many radii,
OFF_SURFACE = 1.5
# as measured among this many points nearest to it.
NEAR_ORIGIN = 1024


def valid_rows(points: Any, xp: Any = NUMPY) -> Any:
    """Leaves out rows that are not finite, and repeats of (0, 0, 0) off the surface, which mean no return."""
    is_finite, is_zero = xp.all(xp.isfinite(points), 1), xp.all(points == 0, 1)
    rows, others = xp.flatnonzero(is_finite), xp.flatnonzero(is_finite & ~is_zero)

    def origin_is_off_surface() -> Any:
        near = _nearest_origin(xp.take(points, others), NEAR_ORIGIN, xp)
        near = xp.take(near, xp.distinct_rows(near)[0])
        closest = _nearest_origin(near, NEIGHBOURS, xp)
        return xp.norm(closest[0]) > OFF_SURFACE * xp.median(radii_among(near, closest, xp))

    is_repeated = (xp.count(rows) - xp.count(others) > 1) & (xp.count(others) > NEIGHBOURS)
    return xp.cond(xp.cond(is_repeated, origin_is_off_surface, lambda: False), lambda: others, lambda: rows)


def _nearest_origin(points: Any, count: int, xp: Any) -> Any:
    return xp.take(points, xp.argsort(xp.norm(points))[:count])


def radii_among(cloud: Any, points: Any, xp: Any = NUMPY) -> Any:
    """Returns the radius of some of a cloud's own points."""
    return xp.max(xp.nearest(cloud, points, RADIUS_NEIGHBOUR + 1)[0], 1)


def radii_in(tree: KDTree) -> np.ndarray:
    """Returns the radius of every point, where the cloud has a search tree already."""
    return tree.query(tree.data, [RADIUS_NEIGHBOUR + 1], workers=-1)[0][:, 0]


@dataclass
class Graph:
    """More than `NEIGHBOURS` distinct points, searched once for all that needs their neighbours.

    Attributes:
        neighbours: `(N, NEIGHBOURS)` rows of each point's nearest others, nearest first.
        radii: The size of each one's neighbourhood.
    """

    tree: KDTree
    neighbours: np.ndarray
    radii: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Graph":
        tree = search_tree(points)
        radii, neighbours = np.empty(tree.n), np.empty((tree.n, NEIGHBOURS), np.int32)
        for rows in np.array_split(tree.indices, tree.n // ROWS_AT_A_TIME + 1):
            distances, neighbours[rows] = tree.query(tree.data[rows], range(2, NEIGHBOURS + 2), workers=-1)
            radii[rows] = distances[:, RADIUS_NEIGHBOUR - 1]
        return cls(tree, neighbours, radii)

    def strays(self) -> np.ndarray:
        return are_strays(self.tree.data, self.radii, self.neighbours, np.median(self.radii))

    def nearest(self, places: np.ndarray, beside: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the squared distances and rows of `k` points near each place, the very nearest first.

        It looks among the neighbours of the point `beside` each place, which is faster than the tree.
        """
        rows = np.column_stack([beside, self.neighbours[beside]])
        squares = np.zeros(rows.shape, np.float32)
        for axis in range(3):
            squares += np.square((self.tree.data[:, axis][rows] - places[:, axis, None]).astype(np.float32))
        # Positive floats sort as their bits do, so the lowest bits can carry each one's column.
        keys = np.sort(squares.view(np.int32) & ~15 | np.arange(NEIGHBOURS + 1, dtype=np.int32))[:, :k]
        reach = length(self.tree.data[rows[:, -1]] - self.tree.data[beside]) - np.sqrt(squares[:, 0])
        squares, rows = keys.view(np.float32).astype(float), np.take_along_axis(rows, keys & 15, axis=1)
        unsure = np.flatnonzero(np.sqrt(squares[:, 0]) > reach)
        distances, rows[unsure] = self.tree.query(places[unsure], k, workers=-1)
        squares[unsure] = distances**2
        return squares, rows

    def without(self, is_gone: np.ndarray) -> "Graph":
        """A point itself takes the place of a neighbour that is gone."""
        if not is_gone.any():
            return self
        rows = np.flatnonzero(~is_gone).astype(np.int32)
        neighbours = self.neighbours[rows]
        neighbours = np.where(is_gone[neighbours], rows[:, None], neighbours)
        return Graph(
            search_tree(self.tree.data[rows]),
            np.cumsum(~is_gone, dtype=np.int32)[neighbours] - 1,
            self.radii[rows],
        )


def are_strays(points: Any, radii: Any, neighbours: Any, usual_radius: Any, xp: Any = NUMPY) -> Any:
    """Says which points lie on no surface, from each one's radius and `(N, NEIGHBOURS)` nearest others."""
    detached = radii > DETACHED * xp.median_at(radii, neighbours)
    is_remote = radii > REMOTE * usual_radius
    remote = xp.flatnonzero(is_remote)
    around = xp.take(neighbours, remote)
    seeds = xp.take(detached, remote) | (xp.take(radii, remote) > REMOTE * xp.min(xp.take(radii, around), 1))

    def with_haze() -> Any:
        places = xp.maximum(xp.cumsum(xp.cast(is_remote, "int32")) - 1, 0)  # Of each among the remote points.
        links = xp.where(
            xp.take(is_remote, around), xp.take(places, around), xp.take(places, remote)[:, None]
        )
        found = seeds | _in_haze(xp.take(points, around), links, seeds, xp)
        return detached | (is_remote & xp.take(found, places))

    return xp.cond(xp.any(seeds), with_haze, lambda: detached)


def _in_haze(neighbourhoods: Any, links: Any, known_strays: Any, xp: Any) -> Any:
    """Finds outliers that are so many that they are each other's neighbours.

    Such a group fills a volume, and meets the surface abruptly. A scan's far parts thin out by degrees.
    """
    variances = xp.singular_values(neighbourhoods - xp.mean(neighbourhoods, 1)[:, None]) ** 2
    scattered = variances[:, 2] > SCATTERED * variances[:, 0]
    groups = xp.components(links)

    def in_group(votes: Any) -> Any:
        return xp.take(xp.bincount(groups, votes), groups)

    mostly_scattered = in_group(xp.cast(scattered | known_strays, "float64") - 0.5) > 0
    return mostly_scattered & (in_group(xp.cast(known_strays, "float64")) > 0)
