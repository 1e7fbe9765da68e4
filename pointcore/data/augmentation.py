"""Random changes to training clouds."""

import numpy as np

CLIP_SIGMAS = 3
MOST_OUTLIERS, OUTLIER_SIGMA = 3, 0.12
# Scan lines lie this many times farther apart than the points along them.
LINE_SPACINGS = (1.5, 5.0)


def random_rotation(rng: np.random.Generator) -> np.ndarray:
    """Returns a matrix that is uniform over all orientations."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(rng.normal(size=4)).as_matrix()


def jittered(rng: np.random.Generator, points: np.ndarray, sigma: float) -> np.ndarray:
    return points + sigma * rng.normal(size=points.shape).clip(-CLIP_SIGMAS, CLIP_SIGMAS)


def warped(rng: np.random.Generator, points: np.ndarray, distance: float) -> np.ndarray:
    """Moves a cloud of radius 1 by a sum of long waves, about `distance` along each axis."""
    waves = np.sin(points @ rng.normal(0, 1.5, (3, 6)) + rng.uniform(0, 2 * np.pi, 6))
    return points + waves @ rng.normal(0, distance / 3**0.5, (6, 3))


def uneven_rows(rng: np.random.Generator, total: int, count: int, spread: float) -> np.ndarray:
    """Draws `count` distinct rows, under a bell curve `spread × total` wide around a random row."""
    log_weights = -0.5 * ((np.linspace(0, 1, total) - rng.uniform(0.1, 0.9)) / spread) ** 2
    return np.argsort(-(log_weights + rng.gumbel(size=total)))[:count]


def scan_line_rows(rng: np.random.Generator, points: np.ndarray, count: int) -> np.ndarray:
    """Draws the `count` rows of a patch that lie nearest to a set of parallel planes."""
    across = points @ rng.normal(size=3)
    lines = np.sqrt(count / rng.uniform(*LINE_SPACINGS))
    phase = (across - across.min()) / (np.ptp(across) or 1) * lines + rng.random()
    return np.argsort(abs(phase % 1 - 0.5))[:count]


def with_outliers(rng: np.random.Generator, patch: np.ndarray) -> np.ndarray:
    """Throws a few points of a patch of radius 1 off its surface."""
    rows = rng.integers(len(patch), size=rng.integers(MOST_OUTLIERS) + 1)
    patch = patch.copy()
    patch[rows] += rng.normal(0, OUTLIER_SIGMA, (len(rows), 3))
    return patch
