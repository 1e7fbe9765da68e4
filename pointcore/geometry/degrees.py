"""Tells terrain in degrees from an object in lengths, for a cloud with no coordinate system.

Read as lengths, such terrain is a needle far from the origin: 0.01 wide, 20 tall and 50 away. So is a mast,
but a mast's height is no function of the place on the map.
"""

from enum import Enum, auto

import numpy as np
from scipy.spatial import ConvexHull

from pointcore.geometry.clouds import search_tree

SAMPLE, SHAPE_SAMPLE, FEWEST, NEIGHBOURS = 10_000, 2000, 16, 12
# The Earth's deepest and highest, in metres or feet.
HEIGHTS = 40_000
# A tile's least width in degrees, about a metre, and the most that its length is of its width.
NARROWEST, CORRIDOR = 1e-5, 200
# Height over width, read as lengths. In degrees, TALL is 5 cm of relief in a kilometre, and NEEDLE 10 m.
TALL, SLENDER, CLIFF, NEEDLE = 4, 20, 200, 1000
# Distance from the origin over width.
ASIDE, FAR, REMOTE = 10, 100, 1000
# In degrees, little but the Gulf of Guinea is nearer.
NEAR_ORIGIN = 10
# Roughness is 0 where height is a function of the place, and 1 where the place says nothing of it.
SMOOTH, RANDOM = 0.5, 0.85


class Verdict(Enum):
    LENGTHS = auto()
    DEGREES = auto()
    EITHER = auto()
    LIKELY_LENGTHS = auto()


def on_globe(points: np.ndarray, degrees: float = 1) -> bool:
    """Says whether x and y are in the range of longitude and latitude, in a unit of so many degrees."""
    return all(abs(points[:, axis]).max() * degrees <= limit for axis, limit in enumerate((360, 90)))


def guess_units(points: np.ndarray) -> Verdict:
    if len(points) < FEWEST or not on_globe(points):
        return Verdict.LENGTHS
    sample = _without_outliers(points)
    width, height = np.ptp(sample[:, :2], axis=0).max(), np.ptp(sample[:, 2])
    if len(sample) < FEWEST or width < NARROWEST or abs(sample[:, 2]).max() > HEIGHTS:
        return Verdict.LENGTHS
    aspect, distance = height / width, abs(sample[:, :2]).max() / width
    if not height and distance >= REMOTE:  # It is a plane in either unit, so a refusal would gain little.
        return Verdict.LIKELY_LENGTHS
    if aspect < TALL or (distance < ASIDE and aspect < NEEDLE):
        return Verdict.LENGTHS
    return _by_shape(sample, aspect, distance)


def _by_shape(sample: np.ndarray, aspect: float, distance: float) -> Verdict:
    points = sample - sample.mean(axis=0)
    plan, heights = points[:, :2], points[:, 2]
    length, breadth = np.linalg.svd(plan, compute_uv=False)
    if length > CORRIDOR * breadth or _is_thin(plan):  # A wall, a wire or an upright tube.
        return Verdict.LENGTHS
    # A leaning column's height follows the place too, but what a plane leaves of it does not.
    relief = heights - plan @ np.linalg.lstsq(plan, heights, rcond=None)[0]
    is_plane = relief.std() < 1e-6 * heights.std()
    section = points @ np.linalg.svd(points, full_matrices=False)[2][1:].T
    if not is_plane and aspect < NEEDLE and _is_hollow(section):  # A pole, or one side of it.
        return Verdict.LENGTHS
    is_tile = length < 3 * breadth and ConvexHull(plan).volume > 0.85 * np.ptp(plan, axis=0).prod()
    is_extreme = aspect >= (CLIFF if is_tile else NEEDLE) or distance >= REMOTE
    is_doubtful = is_tile and aspect >= SLENDER and distance >= FAR and abs(sample[:, :2]).max() > NEAR_ORIGIN
    lengths = Verdict.LIKELY_LENGTHS if is_doubtful else Verdict.LENGTHS
    roughness = 0 if is_plane else _roughness(plan, relief)
    if roughness < SMOOTH:
        if is_extreme:
            return Verdict.DEGREES
        if aspect < SLENDER or not is_tile or _is_thin(section):  # A spire, or a leaning plank.
            return lengths
        return Verdict.DEGREES if distance >= FAR else Verdict.EITHER
    if distance < ASIDE or not is_extreme or _is_thin(points):
        return lengths
    if roughness < RANDOM or (is_tile and _roughness(plan, heights) < RANDOM):  # A forest, or a rough slope.
        return Verdict.DEGREES
    # What is left is noise alone: a level field, or a solid rod.
    if is_tile and aspect >= NEEDLE:
        return Verdict.DEGREES
    return Verdict.EITHER if is_doubtful else Verdict.LENGTHS


def _without_outliers(points: np.ndarray) -> np.ndarray:
    """Returns a sample in random order, without the few points that would set its size."""
    sample = points[np.random.default_rng(0).choice(len(points), min(len(points), SAMPLE), replace=False)]
    low, high = np.quantile(sample, [0.02, 0.98], axis=0)
    return sample[((sample >= 2 * low - high) & (sample <= 2 * high - low)).all(axis=1)]


def _roughness(plan: np.ndarray, heights: np.ndarray) -> float:
    """Returns how far apart in rank the heights of neighbours on the map are, over that of any two."""
    ranks = np.searchsorted(np.sort(heights), heights)
    pairs = search_tree(plan).query(plan, 2)[1]
    return float(abs(ranks[pairs[:, 0]] - ranks[pairs[:, 1]]).mean() / (len(ranks) / 3))


def _is_thin(points: np.ndarray) -> bool:
    """Says whether points form curves in 2D, or sheets in 3D, once they are as wide in every direction."""
    points, spread, _ = np.linalg.svd(points[:SHAPE_SAMPLE], full_matrices=False)
    if spread[-1] < 1e-3 * spread[-2]:
        return True
    around = points[search_tree(points).query(points, NEIGHBOURS)[1]]
    spreads = np.linalg.svd(around - around.mean(axis=1, keepdims=True), compute_uv=False)
    return bool(np.mean(spreads[:, -1] <= 0.25 * spreads[:, -2]) > 0.75)


def _is_hollow(section: np.ndarray) -> bool:
    """Says whether points keep away from their centre. Those that fill a square come twice as near."""
    return bool(np.quantile(np.linalg.norm(section / section.std(axis=0), axis=1), 0.05) > 0.85)
