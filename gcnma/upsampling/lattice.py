"""A canonical form of a cloud: the same numbers whatever its order, position and unit.

Neighbour order and principal axes are decided by ties on gridded scans, and rounding error breaks
ties differently after a move. On a lattice far finer than the points' spacing, that error is gone.
"""

import numpy as np

from pointcore.geometry.clouds import distinct_rows
from pointcore.geometry.scans import radii_among

# The lattice is about 2¹² times finer than the neighbourhoods in the cloud's denser parts.
FINENESS_BITS = 12
SAMPLE, DENSE_QUANTILE = 20_000, 0.1
# Regular grids have spacings at whole and half powers of two: round away from both.
ROUNDING_POINT = 0.3


def to_lattice(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Returns the occupied lattice points in lexical order, a point's row at each, and the step.

    Args:
        points: Distinct, and in lexical order.
    """
    shifted = points - points.min(axis=0)
    extent = shifted.max()
    shifted /= extent
    radii = radii_among(shifted, shifted[:: len(points) // SAMPLE + 1])
    spacing = max(np.quantile(radii, DENSE_QUANTILE), np.finfo(float).eps)
    step = 2.0 ** (np.floor(np.log2(spacing) + ROUNDING_POINT) - FINENESS_BITS)
    snapped = np.round(shifted / step)
    first = distinct_rows(snapped)[0]
    return snapped[first], first, extent * step
