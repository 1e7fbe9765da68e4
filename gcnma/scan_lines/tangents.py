"""Which points lie on a line, and which way it runs."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from pointcore.geometry.vectors import principal_axes

# Points form a line if their second variance is under this share of the first. The wider neighbourhoods
# find a line whose noise is greater than its points' spacing.
THINNEST = {5: 0.02, 12: 0.04, 32: 0.04}


class Tangents(NamedTuple):
    """For each point.

    Attributes:
        on_line: Whether it lies on one. The rest means nothing if not.
        directions: Unit vectors along the line, of either sign.
        widths: The standard deviation of the line's points across it.
    """

    on_line: np.ndarray
    directions: np.ndarray
    widths: np.ndarray


def find_tangents(tree: KDTree, rows: np.ndarray) -> Tangents:
    found = Tangents(np.zeros(len(rows), bool), np.zeros((len(rows), 3)), np.zeros(len(rows)))
    for count, thinnest in THINNEST.items():
        left = np.flatnonzero(~found.on_line)
        points = tree.data[rows[left]]
        neighbours = tree.query(points, min(count, tree.n), workers=-1)[1]
        variances, axes = principal_axes(tree.data[neighbours] - points[:, None])
        found.on_line[left] = variances[:, 1] < thinnest * variances[:, 2]
        found.directions[left], found.widths[left] = axes[:, 2], np.sqrt(variances[:, 1])
    return found
