"""Random changes to training clouds."""

import numpy as np

CLIP_SIGMAS = 3


def random_rotations(rng: np.random.Generator, count: int) -> np.ndarray:
    """Returns `(count, 3, 3)` rotations, uniform over all orientations."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()


def jittered(rng: np.random.Generator, clouds: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Adds clipped Gaussian noise to `(batch, N, 3)` clouds, with one of `sigmas` for each."""
    return clouds + sigmas[:, None, None] * rng.normal(size=clouds.shape).clip(-CLIP_SIGMAS, CLIP_SIGMAS)


def uneven_rows(rng: np.random.Generator, total: int, count: int, spread: float) -> np.ndarray:
    """Draws `count` distinct rows, under a bell curve `spread × total` wide around a random row."""
    log_weights = -0.5 * ((np.linspace(0, 1, total) - rng.uniform(0.1, 0.9)) / spread) ** 2
    return np.argsort(-(log_weights + rng.gumbel(size=total)))[:count]
