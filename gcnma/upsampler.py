"""What the upsampling task asks of a model."""

from typing import ClassVar

import numpy as np

from pointcore.geometry.clouds import normalised
from pointcore.models.base import PresetModel


class Upsampler(PresetModel):
    """Maps `(batch, N, 3)` patches, centred and at radius 1, to `(batch, ratio × N, 3)` new points.

    The new points of input point `i`, its children, start at row `i × ratio`.

    Attributes:
        ratio: Output points for each input point.
        patch_size: Points in the patches that it is trained on.
        anchors: It takes a dict of "points" and "anchored", as `GCNMA` may.
        takes_padding: It reads `lengths`, so a small cloud can be padded to the usual shape.
    """

    task = "upsampling"
    data_arguments = ("patch_size",)
    takes_padding: ClassVar[bool] = True
    ratio: int
    patch_size: int
    anchors = False

    @property
    def min_points(self) -> int:
        """The fewest rows that an input may have."""
        return 2

    @property
    def widest_patch(self) -> int:
        """The size of the patches that a whole cloud is cut into."""
        return self.patch_size

    def example_input(self) -> np.ndarray:
        return example_patch(self.patch_size)


def example_patch(count: int) -> np.ndarray:
    """Returns a batch of one gently curved patch."""
    level = np.random.default_rng(0).uniform(-1, 1, (1, count, 2))
    return normalised(np.concatenate([level, 0.2 * level[..., :1] ** 2], axis=-1)).astype(np.float32)
