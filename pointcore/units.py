"""Brings the three axes of a scan to one unit of length."""

from typing import Any

import numpy as np

from pointcore.clouds import distinct_rows
from pointcore.io.crs import as_crs
from pointcore.scans import search_tree

METRES_PER_DEGREE = 111_320.0
SAMPLE, FEWEST = 50_000, 16
# Read as lengths, degrees make a terrain steeper than this nearly everywhere.
CLIFF = 200
# Between neighbours on a map, a terrain's height mostly changes by under this share of its range.
SMOOTH = 0.1
# A forest's does not, but no real object is this many times taller than wide.
NEEDLE = 1000


def units_of(points: np.ndarray, crs: Any = None) -> np.ndarray:
    """Returns factors for x, y and z. They give metres from degrees, and otherwise the unit of x."""
    crs = as_crs(crs)
    axes = crs.axis_info if crs else []
    height_unit = axes[2].unit_conversion_factor if len(axes) == 3 else None
    on_globe = (abs(points[:, :2]).max(axis=0) <= (360, 90)).all()
    if on_globe and (crs.is_geographic if crs else _looks_geographic(points)):
        latitude = np.radians((points[:, 1].min() + points[:, 1].max()) / 2)
        return np.array(
            [METRES_PER_DEGREE * max(np.cos(latitude), 1e-3), METRES_PER_DEGREE, height_unit or 1]
        )
    if height_unit and not crs.is_geographic:
        return np.array([1, 1, height_unit / axes[0].unit_conversion_factor])
    return np.ones(3)


def _looks_geographic(points: np.ndarray) -> bool:
    """A wall or a mast is steep too, but its height is no function of its place on the map."""
    sample = points[:: len(points) // SAMPLE + 1]
    width = np.ptp(sample[:, :2], axis=0).max()
    if np.ptp(sample[:, 2]) <= width:
        return False
    sample = sample[distinct_rows(sample[:, :2])[0]]
    if len(sample) < FEWEST:
        return False
    runs, nearest = search_tree(sample[:, :2]).query(sample[:, :2], [2], workers=-1)
    height, rises = np.ptp(sample[:, 2]), abs(sample[:, 2] - sample[nearest[:, 0], 2])
    steep = rises.any() and np.quantile((rises / runs[:, 0])[rises > 0], 0.25) > CLIFF
    return bool(steep and (np.quantile(rises, 0.7) < SMOOTH * height or height > NEEDLE * width))
