"""Tells a hole, which stays open, from a gap between samples, which is filled."""

import numpy as np
from scipy.spatial import KDTree

from pointcore.geometry.clouds import in_blocks, search_tree
from pointcore.geometry.scans import NEIGHBOURS, radii_in
from pointcore.geometry.vectors import length, principal_axes, rejection, unit

# In radii of the nearest points' neighbourhoods: the width from which a gap is a hole, by default,
USUAL_WIDTH = 3.0
# and how near to them a new point may always be. At a sharp edge, the space beyond looks like a hole.
RIM = 0.5


class Holes:
    """The holes among some points. `width` is the widest gap to fill, or None to follow the local spacing.

    Attributes:
        widths: The widest gap to fill beside each point.
    """

    def __init__(self, points: np.ndarray, width: float | None) -> None:
        self.tree: KDTree = search_tree(points)
        self.radii = radii_in(self.tree)
        self.widths = np.full(len(points), width) if width else USUAL_WIDTH * self.radii

    def outside(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the points that are in no hole, and the widest gap to fill beside each."""
        return in_blocks(self._outside, points)

    def _outside(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances, rows = self.tree.query(points, NEIGHBOURS, workers=-1)
        nearest, radii = distances[:, 0], self.widths[rows[:, :3]].mean(axis=1) / 2
        in_hole = nearest > radii
        unsure = ~in_hole & (nearest > RIM * self.radii[rows[:, :3]].mean(axis=1))
        in_hole[unsure] = self._in_empty_disc(points[unsure], radii[unsure], rows[unsure])
        return points[~in_hole], self.widths[rows[~in_hole, 0]]

    def _in_empty_disc(self, points: np.ndarray, radii: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        """Lays a disc on the surface at each point, and rolls it away from whichever point is inside."""
        measured = self.tree.data
        normals = principal_axes(measured[neighbours] - points[:, None])[1][:, 0]
        centres, nearest = points, neighbours[:, 0]
        gaps = length(centres - measured[nearest])
        for _ in range(4):
            away = unit(rejection(centres - measured[nearest], normals))
            centres = centres + (radii - gaps).clip(0)[:, None] * away
            gaps, nearest = self.tree.query(centres, workers=-1)
        return (gaps > 0.95 * radii) & (length(centres - points) < radii)
