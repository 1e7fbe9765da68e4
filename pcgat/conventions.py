"""Names and axes that data and models agree on."""

import numpy as np

from pointcore.errors import one_of
from pointcore.io.names import NORMAL

UP_AXES = ("y", "z")
# The label of a padded row.
NO_LABEL = -1


def has_parts(task: str) -> bool:
    return one_of("task", task, ("classification", "segmentation")) == "segmentation"


def upright(source: str, target: str) -> np.ndarray:
    """Returns the matrix that takes row vectors from one up axis to the other.

    Swapping y and z is how the Y-up ModelNet releases follow from the Z-up meshes.
    """
    return np.eye(3) if source == target else np.eye(3)[[0, 2, 1]]


def transformed(rows: np.ndarray, matrix: np.ndarray, attributes: tuple[str, ...]) -> np.ndarray:
    """Maps the coordinates of `(N, channels)` rows by a matrix, and their normals to match."""
    rows = rows.copy()
    rows[:, :3] = rows[:, :3] @ matrix
    if attributes[:3] == NORMAL:
        normals = rows[:, 3:6] @ np.linalg.inv(matrix).T
        rows[:, 3:6] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    return rows
