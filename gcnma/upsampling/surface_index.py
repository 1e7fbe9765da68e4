"""The points of a cloud that get children, in a form that its order, position and unit do not change."""

from typing import Any

import numpy as np

from gcnma.upsampling.lattice import to_lattice
from pointcore.geometry.clouds import distinct_rows, search_tree
from pointcore.geometry.scans import find_strays
from pointcore.geometry.units import units_of
from pointcore.messages.errors import InputError

MIN_POINTS = 16
BLENDED_NEIGHBOURS = 4


class SurfaceIndex:
    """The distinct points of a cloud that lie on a surface, in canonical form and ready to search.

    Attributes:
        distinct: Number of distinct points, with the `strays` and the `merged`.
        strays: The cloud's rows of those that lie on no surface.
        merged: The rows of those so near to another that the lattice cannot tell them apart.
        tree: Of all the others, on the lattice.
        rows: The cloud's row of each point of `tree`.
        radii: The size of each one's neighbourhood, on the lattice.
        scale: A lattice step along each axis, in the cloud's coordinates.
        step: That step as a length.
        notes: What was assumed of the units.
    """

    def __init__(
        self, points: np.ndarray, rows: np.ndarray, crs: Any = None, name: str = "The cloud"
    ) -> None:
        rows = rows[distinct_rows(points[rows])[0]]
        self.points, self.distinct = points, len(rows)
        _check_enough(len(rows), name)
        distinct = points[rows]
        units, self.origin = units_of(distinct, crs, name), distinct.min(axis=0)
        distinct -= self.origin
        distinct *= units.factors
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
        self.scale, self.notes = self.step / units.factors, units.notes

    def neighbours(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the cloud's rows nearest to new points, and their inverse-square weights."""
        distances, nearest = self.tree.query(
            (points - self.origin) / self.scale, BLENDED_NEIGHBOURS, workers=-1
        )
        return self.rows[nearest], 1 / (distances**2 + 1e-6)


def _check_enough(count: int, name: str) -> None:
    if count < MIN_POINTS:
        raise InputError(
            f"{name} has too few points to hold a surface: "
            f"{count} distinct, valid and not stray, of the {MIN_POINTS} needed."
        )
