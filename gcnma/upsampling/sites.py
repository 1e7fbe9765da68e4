"""The points of a cloud that get children, in a form that its order, position and unit do not change."""

from typing import Any

import numpy as np

from gcnma.upsampling.lattice import to_lattice
from pointcore.clouds import distinct_rows
from pointcore.errors import InputError
from pointcore.scans import find_strays, search_tree
from pointcore.units import units_of

MIN_POINTS = 16
BLENDED_NEIGHBOURS = 4


class Sites:
    """The distinct points of a cloud that lie on a surface, in canonical form.

    Attributes:
        distinct: Number of distinct points, strays included.
        strays: The cloud's rows of those that lie on no surface.
        rows: The cloud's row at each site of `tree`.
        reach: Each site's neighbourhood radius, on the lattice.
        scale: A lattice step along each axis, in the cloud's coordinates.
        step: That step as a length.
    """

    def __init__(
        self, points: np.ndarray, rows: np.ndarray, crs: Any = None, name: str = "The cloud"
    ) -> None:
        rows = rows[distinct_rows(points[rows])[0]]
        self.points, self.distinct = points, len(rows)
        _check_enough(len(rows), name)
        distinct = points[rows]
        units, self.origin = units_of(distinct, crs, name).factors, distinct.min(axis=0)
        distinct -= self.origin
        distinct *= units
        sites, first, self.step = to_lattice(distinct)
        del distinct
        _check_enough(len(sites), name)
        self.tree = search_tree(sites)
        is_stray, reach = find_strays(self.tree)
        self.strays, self.rows, self.reach = rows[first][is_stray], rows[first][~is_stray], reach[~is_stray]
        _check_enough(len(self.rows), name)
        if len(self.strays):
            self.tree = search_tree(sites[~is_stray])
        self.scale = self.step / units

    def neighbours(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the cloud's rows nearest to new points, and their inverse-square weights."""
        distances, sites = self.tree.query(
            (points - self.origin) / self.scale, BLENDED_NEIGHBOURS, workers=-1
        )
        return self.rows[sites], 1 / (distances**2 + 1e-6)


def _check_enough(count: int, name: str) -> None:
    if count < MIN_POINTS:
        raise InputError(
            f"{name} has too few points to hold a surface: "
            f"{count} distinct, valid and not stray, of the {MIN_POINTS} needed."
        )
