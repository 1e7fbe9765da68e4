"""Ways to densify a scan with no network."""

from itertools import pairwise

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

# Returns of two rings are joined if they are within this many degrees in azimuth.
SAME_AZIMUTH = 0.3


def midpoints(points: np.ndarray) -> np.ndarray:
    """Each point, and three more 0.4 of the way to its 2nd, 4th and 6th neighbours."""
    neighbours = points[KDTree(points).query(points, [3, 5, 7], workers=-1)[1]]
    return np.vstack([points, (0.6 * points[:, None] + 0.4 * neighbours).reshape(-1, 3)])


def between_rings(points: np.ndarray, rings: np.ndarray) -> np.ndarray:
    """Three points on the line from each return to that of the next ring, for a sensor at the origin."""
    azimuths, new = np.degrees(np.arctan2(points[:, 1], points[:, 0]))[:, None], [np.empty((0, 3))]
    for lower, upper in pairwise(np.flatnonzero(rings == ring) for ring in np.unique(rings)):
        angles, nearest = KDTree(azimuths[upper]).query(azimuths[lower])
        starts, ends = points[lower[angles < SAME_AZIMUTH]], points[upper[nearest[angles < SAME_AZIMUTH]]]
        new += [starts + share * (ends - starts) for share in (0.25, 0.5, 0.75)]
    return np.vstack(new)


def spline_heights(ground: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A thin-plate spline through the 24 nearest ground points."""
    return RBFInterpolator(ground[:, :2], ground[:, 2], neighbors=24, smoothing=0.01)(places)
