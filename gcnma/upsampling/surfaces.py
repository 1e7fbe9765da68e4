"""Splits a cloud by class, so that each class's new points come from its own surface."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from gcnma.scan_lines.filling import Filler
from pointcore.geometry.clouds import distinct_rows
from pointcore.geometry.scans import Graph
from pointcore.geometry.terrain import Terrain, is_terrain
from pointcore.io.classes import GROUND

MIN_POINTS = 16
# Where a class is scattered among others, its neighbourhoods count as at most this many times the cloud's.
WIDEST = 2


@dataclass
class Surface:
    """The points of one class that get children.

    Attributes:
        members: Their rows in the whole cloud's tree.
        graph: Of them alone. Ground is flattened, so that its new points are spread evenly over the map.
        terrain: The heights, if it is ground.
        lines: What fills between its scan lines, if it has any.
    """

    members: np.ndarray
    graph: Graph
    terrain: Terrain | None = None
    lines: Filler | None = None

    @property
    def tree(self) -> KDTree:
        return self.graph.tree

    @property
    def radii(self) -> np.ndarray:
        return self.graph.radii

    def flattened(self, points: np.ndarray) -> np.ndarray:
        return points * [1, 1, 0] if self.terrain else points

    def lifted(self, points: np.ndarray) -> np.ndarray:
        return self.terrain.lifted(points) if self.terrain else points


def split_by_class(graph: Graph, classes: np.ndarray | None) -> list[Surface]:
    """Leaves out a class with too few points, and the strays of each. If none is left, it does not split."""
    whole = [Surface(np.arange(graph.tree.n), graph)]
    if classes is None:
        return whole
    order = np.argsort(classes, kind="stable")
    values, starts = np.unique(classes[order], return_index=True)
    surfaces = []
    for value, members in zip(values, np.split(order, starts[1:]), strict=True):
        if len(members) < MIN_POINTS:
            continue
        points = graph.tree.data[members]
        if value == GROUND and is_terrain(points):  # Outside LAS, class 2 may be anything.
            surfaces.append(_ground(points, members))
        else:
            surfaces.append(whole[0] if len(values) == 1 else _other(points, members, graph.radii[members]))
    return [each for each in surfaces if each] or whole


def _ground(points: np.ndarray, members: np.ndarray) -> Surface | None:
    first, places = distinct_rows(points[:, :2])
    if len(first) < MIN_POINTS:
        return None
    plan = Graph.of(points[first] * [1, 1, 0])
    heights = np.bincount(places, points[:, 2]) / np.bincount(places)
    return Surface(members[first], plan, Terrain(plan.tree, heights))


def _other(points: np.ndarray, members: np.ndarray, radii_in_cloud: np.ndarray) -> Surface | None:
    graph = Graph.of(points)
    is_stray = graph.strays()
    if np.sum(~is_stray) < MIN_POINTS:
        return None
    graph.radii = np.minimum(graph.radii, WIDEST * radii_in_cloud)
    return Surface(members[~is_stray], graph.without(is_stray))
