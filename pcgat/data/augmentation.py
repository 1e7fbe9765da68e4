from dataclasses import dataclass

import numpy as np

from pcgat.conventions import transformed, upright
from pcgat.sampling import Sampling
from pointcore import augmentation
from pointcore.errors import one_of, within

ROTATIONS = ("none", "up", "any")


@dataclass(frozen=True)
class Augmentation:
    """Random changes to training clouds. The paper states none; the default is DGCNN's stretch.

    Attributes:
        stretch: Each axis is scaled by a factor between this and its inverse.
        rotation: "none", "up" for any heading, or "any" for any orientation.
        mirror: Flips each level axis half of the time.
        jitter: σ of Gaussian noise, in cloud radii.
    """

    stretch: float = 1.5
    rotation: str = "none"
    mirror: bool = False
    jitter: float = 0.0

    def __post_init__(self) -> None:
        within("stretch", self.stretch, 1)
        one_of("rotation", self.rotation, ROTATIONS)
        within("jitter", self.jitter, 0)

    def apply(self, rows: np.ndarray, sampling: Sampling, rng: np.random.Generator) -> np.ndarray:
        matrix = np.diag(self.stretch ** rng.uniform(-1, 1, 3))
        if self.mirror:
            matrix = matrix * [*rng.choice([-1, 1], 2), 1]
        if self.rotation == "up":
            angle = rng.uniform(0, 2 * np.pi)
            matrix = matrix @ [
                [np.cos(angle), np.sin(angle), 0],
                [-np.sin(angle), np.cos(angle), 0],
                [0, 0, 1],
            ]
        if self.rotation == "any":
            matrix = matrix @ augmentation.random_rotation(rng)
        swap = upright(sampling.up_axis, "z")
        rows = transformed(rows, swap @ matrix @ swap, sampling.attributes)
        if self.jitter:
            rows[:, :3] = augmentation.jittered(rng, rows[:, :3], self.jitter)
        return rows
