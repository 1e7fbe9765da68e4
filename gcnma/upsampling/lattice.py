"""A canonical form of a cloud: the same numbers whatever its order, position and unit.

Neighbour order and principal axes are decided by ties on gridded scans, and rounding error breaks
ties differently after a move. On a lattice far finer than the points' spacing, that error is gone.
"""

import numpy as np
from scipy.spatial import KDTree

from pointcore.clouds import distinct_rows

# The lattice is about 2¹² times finer than the neighbourhoods in the cloud's denser parts.
FINENESS_BITS = 12
NEIGHBOUR, DENSE_QUANTILE = 8, 0.1
# Regular grids have spacings at whole and half powers of two: round away from both.
ROUNDING_POINT = 0.3


def to_lattice(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Returns the occupied lattice sites in lexical order, each point's site, and the lattice's step."""
    shifted = points - points.min(axis=0)
    extent = shifted.max()
    shifted /= extent
    reach = KDTree(shifted).query(shifted, [NEIGHBOUR], workers=-1)[0]
    spacing = max(np.quantile(reach, DENSE_QUANTILE), np.finfo(float).eps)
    step = 2.0 ** (np.floor(np.log2(spacing) + ROUNDING_POINT) - FINENESS_BITS)
    sites = np.round(shifted / step)
    first, places = distinct_rows(sites)
    return sites[first], places, extent * step
