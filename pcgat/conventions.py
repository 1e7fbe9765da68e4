"""Names and axes that data and models agree on."""

from collections.abc import Sequence

import numpy as np

from pointcore.io.names import NORMAL

# The label of a padded row.
NO_LABEL = -1


def upright_order(source: str, target: str) -> list[int]:
    """Returns the order of x, y and z that takes a cloud from one up axis to the other.

    Swapping y and z is how the Y-up ModelNet releases follow from the Z-up meshes.
    """
    return [0, 1, 2] if source == target else [0, 2, 1]


def upright(source: str, target: str) -> np.ndarray:
    """Returns `upright_order` as a matrix for row vectors."""
    return np.eye(3)[upright_order(source, target)]


def transformed(rows: np.ndarray, matrix: np.ndarray, attributes: Sequence[str]) -> np.ndarray:
    """Maps the coordinates of `(N, channels)` rows by a matrix, and their normals to match."""
    rows = rows.copy()
    rows[:, :3] = rows[:, :3] @ matrix
    if tuple(attributes[:3]) == NORMAL:
        normals = rows[:, 3:6] @ np.linalg.inv(matrix).T
        rows[:, 3:6] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    return rows
