"""The points of a cloud that get children, in a form that its order, position and unit do not change."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gcnma.upsampling.lattice import to_lattice
from gcnma.upsampling.surfaces import MIN_POINTS, Surface, split_by_class
from pointcore.geometry.clouds import distinct_rows
from pointcore.geometry.scans import Graph
from pointcore.geometry.units import units_of
from pointcore.messages.errors import TooFewPoints

BLENDED_NEIGHBOURS = 4


@dataclass
class NewPoints:
    """The new points of one part of a surface.

    Attributes:
        points: `(N, 3)`, in the cloud's coordinates.
        parents: `(N,)` the row of the cloud that each came from.
        members: `(N,)` that point's row on the surface.
    """

    points: np.ndarray
    parents: np.ndarray
    members: np.ndarray
    surface: Surface

    def take(self, rows: np.ndarray) -> "NewPoints":
        return NewPoints(self.points[rows], self.parents[rows], self.members[rows], self.surface)


class SurfaceIndex:
    """The distinct points of a cloud that lie on a surface, in canonical form and ready to search.

    Args:
        rows: Those of `points` to use.
        classes: The class of each of `points`.
        is_wanted: Which of `points` get children. The others only shape the surface. None is all.

    Attributes:
        distinct: Number of distinct points that are wanted, with the `strays` and the `merged`.
        strays: The cloud's rows of those that lie on no surface.
        merged: The rows of those so near to another that the lattice cannot tell them apart.
        tree: Of all the others, on the lattice.
        rows: The cloud's row of each point of `tree`.
        radii: The size of each one's neighbourhood, on the lattice.
        surfaces: Those points by class.
        scale: A lattice step along each axis, in the cloud's coordinates.
        step: That step as a length.
        units: How coordinates become lengths, and what was assumed of that.
    """

    def __init__(
        self,
        points: np.ndarray,
        rows: np.ndarray,
        crs: Any = None,
        name: str = "The cloud",
        classes: np.ndarray | None = None,
        is_wanted: np.ndarray | None = None,
    ) -> None:
        rows = rows[distinct_rows(points[rows])[0]]
        self.is_wanted = np.ones(len(points), bool) if is_wanted is None else is_wanted
        self.points, self.distinct, self.name = points, int(self.is_wanted[rows].sum()), name
        _check_enough(len(rows), name)
        distinct = points[rows]
        self.units, self.origin = units_of(distinct, crs, name), distinct.min(axis=0)
        distinct -= self.origin
        distinct *= self.units.factors
        snapped, first, self.step = to_lattice(distinct)
        del distinct
        _check_enough(len(snapped), name)
        self.merged, rows = np.delete(rows, first), rows[first]
        graph = Graph.of(snapped)
        is_stray = graph.strays()
        self.strays, self.rows = rows[is_stray], rows[~is_stray]
        _check_enough(len(self.rows), name)
        graph = graph.without(is_stray)
        self.tree, self.radii = graph.tree, graph.radii
        self.scale = self.step / self.units.factors
        self.classes = None if classes is None else classes[self.rows]
        self.surfaces = split_by_class(graph, self.classes)
        self.parent_count = sum(len(self.parents(surface)) for surface in self.surfaces)
        if not self.parent_count:
            _check_enough(0, name)

    def parents(self, surface: Surface) -> np.ndarray:
        """Returns the surface's rows that get children, in an order whose every stretch is compact."""
        rows = surface.tree.indices
        return rows[self.is_wanted[self.rows[surface.members[rows]]]]

    def idle_rows(self) -> np.ndarray:
        """Returns the cloud's rows of the distinct points that are on no surface."""
        is_idle = np.ones(len(self.rows), bool)
        for surface in self.surfaces:
            is_idle[surface.members] = False
        return np.concatenate([self.strays, self.rows[is_idle]])

    def on_lattice(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) / self.scale

    def tile(self, surface: Surface, parents: np.ndarray, points: np.ndarray) -> NewPoints:
        """Takes points off the lattice, as offsets from those rows of the surface, to undo its rounding."""
        members = surface.members[parents]
        rows = self.rows[members]
        return NewPoints(
            self.points[rows] + (points - self.tree.data[members]) * self.scale, rows, parents, surface
        )

    def neighbours(self, tile: NewPoints) -> tuple[np.ndarray, np.ndarray]:
        """Returns the cloud's rows nearest to new points on their surface, with inverse-square weights."""
        places = tile.surface.flattened(self.on_lattice(tile.points))
        squares, nearest = tile.surface.graph.nearest(places, tile.members, BLENDED_NEIGHBOURS)
        return self.rows[tile.surface.members[nearest]], 1 / (squares + 1e-6)


def _check_enough(count: int, name: str) -> None:
    if count < MIN_POINTS:
        raise TooFewPoints(
            f"{name} has too few points to hold a surface: "
            f"{count} distinct, valid and not stray, of the {MIN_POINTS} needed."
        )
