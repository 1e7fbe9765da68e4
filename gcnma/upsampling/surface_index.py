"""The points of a cloud that get children, in a form that its order, position and unit do not change."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gcnma.upsampling.lattice import to_lattice
from gcnma.upsampling.surfaces import MIN_POINTS, Surface, split_by_class
from pointcore.geometry.clouds import distinct_rows, search_tree
from pointcore.geometry.scans import find_strays
from pointcore.geometry.units import units_of
from pointcore.messages.errors import InputError

BLENDED_NEIGHBOURS = 4


@dataclass
class Tile:
    """The new points of one part of a surface.

    Attributes:
        points: `(N, 3)`, in the cloud's coordinates.
        parents: `(N,)` the row of the cloud that each came from.
    """

    points: np.ndarray
    parents: np.ndarray
    surface: Surface


class SurfaceIndex:
    """The distinct points of a cloud that lie on a surface, in canonical form and ready to search.

    Args:
        rows: Those of `points` to use.
        classes: The class of each of `points`.

    Attributes:
        distinct: Number of distinct points, with the `strays` and the `merged`.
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
    ) -> None:
        rows = rows[distinct_rows(points[rows])[0]]
        self.points, self.distinct, self.name = points, len(rows), name
        _check_enough(len(rows), name)
        distinct = points[rows]
        self.units, self.origin = units_of(distinct, crs, name), distinct.min(axis=0)
        distinct -= self.origin
        distinct *= self.units.factors
        snapped, first, self.step = to_lattice(distinct)
        del distinct
        _check_enough(len(snapped), name)
        self.merged, rows = np.delete(rows, first), rows[first]
        self.tree = search_tree(snapped)
        is_stray, radii = find_strays(self.tree)
        self.strays, self.rows, self.radii = rows[is_stray], rows[~is_stray], radii[~is_stray]
        _check_enough(len(self.rows), name)
        if len(self.strays):
            self.tree = search_tree(snapped[~is_stray])
        self.scale = self.step / self.units.factors
        self.classes = None if classes is None else classes[self.rows]
        self.surfaces = split_by_class(self.tree, self.radii, self.classes)

    @property
    def parent_count(self) -> int:
        return sum(surface.tree.n for surface in self.surfaces)

    def on_lattice(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) / self.scale

    def tile(self, surface: Surface, parents: np.ndarray, points: np.ndarray) -> Tile:
        """Takes points off the lattice, as offsets from those rows of the surface, to undo its rounding."""
        members = surface.members[parents]
        rows = self.rows[members]
        return Tile(self.points[rows] + (points - self.tree.data[members]) * self.scale, rows, surface)

    def neighbours(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Returns the cloud's rows nearest to new points on their surface, with inverse-square weights."""
        places = tile.surface.flattened(self.on_lattice(tile.points))
        distances, nearest = tile.surface.tree.query(places, BLENDED_NEIGHBOURS, workers=-1)
        return self.rows[tile.surface.members[nearest]], 1 / (distances**2 + 1e-6)


def _check_enough(count: int, name: str) -> None:
    if count < MIN_POINTS:
        raise InputError(
            f"{name} has too few points to hold a surface: "
            f"{count} distinct, valid and not stray, of the {MIN_POINTS} needed."
        )
