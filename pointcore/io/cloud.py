"""A cloud as files hold it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pointcore.errors import InputError

AXES = ("x", "y", "z")


def as_points(points: Any) -> np.ndarray:
    """Returns an `(N, 3)` float64 array."""
    try:
        array = np.asarray(points).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError("`points` must be an array of real numbers, of shape (N, 3).") from error
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"`points` must have shape (N, 3), not {array.shape}.")
    return array


@dataclass
class PointCloud:
    """Points, with what each carries.

    Attributes:
        points: `(N, 3)` float64.
        attributes: `(N,)` arrays by name.
        crs: The coordinate system, where the file states one.
    """

    points: np.ndarray
    attributes: dict[str, np.ndarray] = field(default_factory=dict)
    crs: Any = None

    def __post_init__(self) -> None:
        self.points = as_points(self.points)
        self.attributes = {name: np.asarray(values) for name, values in self.attributes.items()}
        for name, values in self.attributes.items():
            if name in AXES or values.shape != (len(self),) or values.dtype.kind not in "biuf":
                raise InputError(f"Attribute {name!r} must be one number per point, and not a coordinate.")

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def from_columns(cls, columns: list[tuple[str, np.ndarray]]) -> "PointCloud":
        """Takes x, y and z by name, in either case, and the other columns as attributes."""
        names = [name.lower() if name.lower() in AXES else name for name, _ in columns]
        if len(set(names)) < len(names) or not set(AXES) <= set(names):
            raise InputError(f"it needs x, y and z, and each column once, but has {', '.join(names)}.")
        table = {name: values for name, (_, values) in zip(names, columns, strict=True)}
        return cls(np.stack([table.pop(axis) for axis in AXES], axis=1), table)

    def columns(self) -> dict[str, np.ndarray]:
        table = {**dict(zip(AXES, self.points.T, strict=True)), **self.attributes}
        return {name: data.astype(np.uint8) if data.dtype == bool else data for name, data in table.items()}

    def take(self, rows: np.ndarray) -> "PointCloud":
        attributes = {name: values[rows] for name, values in self.attributes.items()}
        return PointCloud(self.points[rows], attributes, self.crs)
