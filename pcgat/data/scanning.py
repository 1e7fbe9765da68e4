"""What a sensor does to a whole shape of radius 1: it sees one side, misses a part, and takes in clutter."""

import numpy as np
from scipy.spatial import ConvexHull

from pcgat.sampling import MIN_POINTS
from pcgat.settings import AugmentationSettings
from pointcore.geometry.clouds import search_tree

# A cut takes away up to this share of the points.
MOST_CUT = 0.5
# A sensor stands this many radii from the centre, and at this range of angles above it, in degrees.
DISTANCES, ELEVATIONS = (2, 5), (-10, 60)
# The radius of the sphere that points are mirrored in, over the sensor's distance. A larger one hides less.
MIRROR = 30
# Clutter takes the place of this range of shares of the points.
CLUTTER_SHARES = (0.03, 0.2)


def scanned(
    pool: np.ndarray, size: int, up: int, settings: AugmentationSettings, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Returns up to `size` rows of a simulated scan, and the pool's row behind each, or −1 for clutter.

    `up` is the number of the axis that points up.
    """
    sources = rng.permutation(_seen_rows(pool[:, :3], up, settings, rng))[:size]
    rows = pool[sources]
    # A real scan is dense, however little of a shape it holds.
    if missing := min(size, len(pool)) - len(rows):
        parents, points = _points_between(rows[:, :3], missing, rng)
        sources = np.concatenate([sources, sources[parents]])
        rows = np.vstack([rows, np.column_stack([points, rows[parents, 3:]])]).astype(pool.dtype)
    if len(patch := _clutter(rows[:, :3], up, settings, rng)):
        # The clutter takes the last rows' places, and keeps their other channels.
        rows[-len(patch) :, :3], sources[-len(patch) :] = patch, -1
    return rows, sources


def _points_between(
    points: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Returns some rows, and for each a new point up to halfway to one of its four nearest."""
    parents = np.arange(count) % len(points)
    nearest = search_tree(points).query(points, 5)[1][parents, rng.integers(1, 5, count)]
    return parents, points[parents] + rng.uniform(0.35, 0.5, (count, 1)) * (points[nearest] - points[parents])


def _seen_rows(
    points: np.ndarray, up: int, settings: AugmentationSettings, rng: np.random.Generator
) -> np.ndarray:
    rows = np.arange(len(points))
    if settings.one_sided_fraction and rng.random() < settings.one_sided_fraction:
        elevation, heading = np.radians(rng.uniform(*ELEVATIONS)), rng.uniform(0, 2 * np.pi)
        level = np.cos(elevation) * np.array([np.cos(heading), np.sin(heading)])
        rows = visible_rows(points, rng.uniform(*DISTANCES) * np.insert(level, up, np.sin(elevation)))
    if settings.cut_fraction and rng.random() < settings.cut_fraction:
        kept = round(len(rows) * (1 - rng.uniform(0, MOST_CUT)))
        rows = rows[np.argsort(points[rows] @ rng.normal(size=3))[:kept]]
    return rows if len(rows) >= MIN_POINTS else np.arange(len(points))


def visible_rows(points: np.ndarray, sensor: np.ndarray) -> np.ndarray:
    """Hidden point removal (Katz, Tal and Basri, 2007).

    Mirrored in a large sphere around the sensor, the visible points are those on the convex hull.
    """
    rays = points - sensor
    ranges = np.linalg.norm(rays, axis=1, keepdims=True)
    mirrored = rays * (2 * MIRROR * ranges.max() / ranges - 1)
    corners = ConvexHull(np.vstack([mirrored, np.zeros(3)]), qhull_options="QJ").vertices  # Even if flat.
    return corners[corners < len(points)]


def _clutter(
    points: np.ndarray, up: int, settings: AugmentationSettings, rng: np.random.Generator
) -> np.ndarray:
    """Returns `(any, 3)` points of the floor under a shape, or of a wall beside it. There may be none."""
    if not settings.clutter_fraction or rng.random() >= settings.clutter_fraction:
        return np.empty((0, 3), points.dtype)
    low, high = points.min(axis=0), points.max(axis=0)
    patch = rng.uniform(low, high, (round(len(points) * rng.uniform(*CLUTTER_SHARES)), 3))
    axis = up if rng.random() < 0.5 else rng.choice(np.delete(np.arange(3), up))
    patch[:, axis] = low[axis] if axis == up or rng.random() < 0.5 else high[axis]
    return patch.astype(points.dtype)
