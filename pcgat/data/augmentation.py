"""Random changes to a training shape."""

import numpy as np

from pcgat.conventions import transformed, upright
from pcgat.sampling import Sampling
from pcgat.settings import AugmentationSettings
from pointcore.data import augmentation


def augmented(
    rows: np.ndarray, settings: AugmentationSettings, sampling: Sampling, rng: np.random.Generator
) -> np.ndarray:
    if settings.warp:
        rows = np.column_stack([augmentation.warped(rng, rows[:, :3], settings.warp), rows[:, 3:]])
        rows = rows.astype(np.float32)
    matrix = np.diag(settings.stretch ** rng.uniform(-1, 1, 3))
    if settings.mirror:
        matrix = matrix * [*rng.choice([-1, 1], 2), 1]
    if settings.rotation == "up":
        angle = rng.uniform(0, 2 * np.pi)
        matrix = matrix @ [
            [np.cos(angle), np.sin(angle), 0],
            [-np.sin(angle), np.cos(angle), 0],
            [0, 0, 1],
        ]
    if settings.rotation == "any":
        matrix = matrix @ augmentation.random_rotation(rng)
    swap = upright(sampling.up_axis, "z")
    rows = transformed(rows, swap @ matrix @ swap, sampling.attributes)
    if settings.jitter and (settings.jitter_fraction == 1 or rng.random() < settings.jitter_fraction):
        rows[:, :3] = augmentation.jittered(rng, rows[:, :3], settings.jitter)
    return rows
