"""From a cloud as its file holds it to the columns that a scene segmenter reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pointcore.geometry.arrays import NUMPY
from pointcore.geometry.scans import valid_rows
from pointcore.geometry.units import units_of
from pointcore.io.classes import is_noise
from pointcore.io.cloud import PointCloud
from pointcore.io.names import COLOUR, find, meaning
from pointcore.messages.errors import InputError, TooFewPoints

MIN_POINTS = 16
# Each sensor and format has a scale of its own for these.
BRIGHTNESS = (*COLOUR, "nir", "intensity", "reflectance")


@dataclass
class SceneInputs:
    """The points of a scan that are to be labelled.

    Attributes:
        rows: The cloud's rows, which leave out invalid, withheld and noise points.
        columns: Their x, y and z in metres, and then the attributes, each in float64.
        notes: What was assumed, a sentence each.
    """

    rows: np.ndarray
    columns: list[np.ndarray]
    notes: list[str]


def scene_inputs(
    cloud: PointCloud, attributes: Sequence[str], name: str, crs: Any = None, whole: PointCloud | None = None
) -> SceneInputs:
    """`crs` takes the place of the cloud's own. `whole` is a sample of the scan, if this is a piece of it."""
    rows = valid_rows(cloud.points)
    rows = rows[~is_noise(cloud)[rows]]
    if len(rows) < MIN_POINTS:
        raise TooFewPoints(f"{name} has too few points: {len(rows)} valid ones, of the {MIN_POINTS} needed.")
    points = cloud.points if len(rows) == len(cloud) else cloud.points[rows]
    units = units_of(points, crs or cloud.crs, name)
    notes = [*units.notes]
    if units.metres is None and not crs:
        notes.append(f"{name} has no coordinate system, so it was taken to be in metres.")
    columns = [
        axis * factor for axis, factor in zip(points.T, units.factors * (units.metres or 1), strict=True)
    ]
    for wanted in attributes:
        values = _attribute(cloud, wanted, name)[rows]
        columns.append(comparable(values, _attribute(whole, wanted, name) if whole else values, wanted))
    return SceneInputs(rows, columns, notes)


def _attribute(cloud: PointCloud, wanted: str, name: str) -> np.ndarray:
    """A value that was not measured becomes the mean of the others."""
    numbers = cloud.numbers()
    if (found := find(numbers, wanted)) is None:
        raise InputError(f"{name} has no attribute {wanted!r}, which the model reads.")
    values = numbers[found].astype(np.float64)
    is_measured = np.isfinite(values) & (values != cloud.no_data.get(found, np.nan))
    return np.where(is_measured, values, values[is_measured].mean() if is_measured.any() else 0)


def comparable(values: Any, in_scan: Any, name: str, xp: Any = NUMPY) -> Any:
    """Returns a brightness over its mean in the scan, and any other attribute as it is."""
    return values / xp.maximum(xp.mean(abs(in_scan)), 1e-30) if meaning(name) in BRIGHTNESS else values


def in_voxels(columns: list[Any], voxel_size: float) -> list[Any]:
    return columns if voxel_size == 1 else [*(axis / voxel_size for axis in columns[:3]), *columns[3:]]
