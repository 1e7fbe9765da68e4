"""From a cloud of any size to a model's input, the same way in training and in prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pcgat.conventions import UP_AXES, transformed, upright
from pointcore.clouds import distinct_rows, farthest_points, finite_rows, normalised
from pointcore.errors import InputError, one_of, whole_number
from pointcore.io.cloud import PointCloud

MIN_POINTS = 8
# Farthest-point sampling starts from a random subset this many times its result, to bound its time.
CANDIDATES = 8
PRIME = 2**31 - 1


@dataclass(frozen=True)
class Sampling:
    """The fields are the models' arguments of the same names."""

    num_points: int
    oversampling: int
    attributes: tuple[str, ...]
    up_axis: str

    def __post_init__(self) -> None:
        whole_number("num_points", self.num_points)
        whole_number("oversampling", self.oversampling)
        one_of("up_axis", self.up_axis, UP_AXES)

    def pool(self, cloud: PointCloud, source: str) -> np.ndarray:
        """Returns evenly spread rows in a random order, which does not depend on the cloud's own."""
        finite = finite_rows(cloud.points)
        rows = finite[distinct_rows(cloud.points[finite])[0]]
        if len(rows) < MIN_POINTS:
            raise InputError(
                f"{source} has {len(rows)} distinct, finite points, and a shape needs {MIN_POINTS}."
            )
        size = self.num_points * self.oversampling
        rows = _shuffled(rows)[: CANDIDATES * size]
        return _shuffled(rows[farthest_points(cloud.points[rows], size)]) if len(rows) > size else rows

    def rows(self, cloud: PointCloud, up_axis: str, source: str) -> np.ndarray:
        """Returns `(N, channels)` float32: upright coordinates at radius 1, then the attributes."""
        for name in self.attributes:
            if name not in cloud.attributes:
                raise InputError(
                    f"{source} has no attribute {name!r}, only {', '.join(cloud.attributes) or 'x, y, z'}."
                )
            if not np.isfinite(cloud.attributes[name]).all():
                raise InputError(f"{source} has values of {name!r} that are not finite.")
        rows = np.column_stack(
            [normalised(cloud.points), *(cloud.attributes[name] for name in self.attributes)]
        )
        turn = upright(one_of("up_axis", up_axis, UP_AXES), self.up_axis)
        return transformed(rows, turn, self.attributes).astype(np.float32)


def scrambled(numbers: Any) -> Any:
    """Returns random-looking keys for int64 numbers, the same in NumPy and in an exported graph."""
    for constant in (1_103_515_245, 1_664_525, 22_695_477):
        numbers = ((numbers + 12_345) * constant) % PRIME
        numbers = (numbers * numbers) % PRIME
    return numbers


def _shuffled(rows: np.ndarray) -> np.ndarray:
    return rows[np.argsort(scrambled(np.arange(len(rows), dtype=np.int64)), kind="stable")]


def padded(rows: np.ndarray, size: int, filler: int = 0) -> np.ndarray:
    return np.concatenate([rows, np.full((size - len(rows), *rows.shape[1:]), filler, rows.dtype)])
