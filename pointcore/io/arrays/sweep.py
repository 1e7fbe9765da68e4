"""A LiDAR sweep as bare float32 rows: KITTI's x, y, z, intensity, and nuScenes's, which add the ring."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pointcore.io import positional
from pointcore.io.cloud import PointCloud
from pointcore.io.names import AXES
from pointcore.io.precision import is_whole
from pointcore.messages.errors import InputError

NAMES = (*AXES, "intensity")
WIDTHS = KITTI, NUSCENES = 4, 5
SAMPLED_VALUES = 60_000


def read(path: Path, given: Sequence[str] | None = None) -> PointCloud:
    values = np.fromfile(path, "<f4")
    size = path.stat().st_size
    if given:
        if size % (values.itemsize * len(given)):
            raise InputError(
                f"its {size:,} bytes are no whole rows of {len(given)} float32: name every column."
            )
        return positional.to_cloud(list(values.reshape(-1, len(given)).T), given)
    widths = (NUSCENES,) if path.name.lower().endswith(".pcd.bin") else WIDTHS
    width = _width(values[:SAMPLED_VALUES], [each for each in widths if size % (values.itemsize * each) == 0])
    columns = list(values.reshape(-1, width).T)
    names = positional.filled([*NAMES, *("ring" * _is_ring(each) for each in columns[KITTI:])])
    return replace(positional.named(names, columns), notes=positional.guessed(names))


def may_hold_cloud(path: Path, given: Sequence[str] | None = None) -> bool:
    """Its first values are float32, and come in rows: a sweep's, the user's, or others that show."""
    values = _finite(np.fromfile(path, "<f4", SAMPLED_VALUES))
    if len(values) < len(AXES) or not _are_floats(values):
        return False
    return bool(given) or any(_fits(values, width) or _has_other_period(values, width) for width in WIDTHS)


def _width(values: np.ndarray, widths: list[int]) -> int:
    """The file says nothing of its rows, and its size may suit both kinds, so the values decide."""
    if widths and not len(values):
        return widths[0]
    values = _finite(values)
    widths = [each for each in widths if _are_floats(values) and _fits(values, each)]
    if len(widths) > 1 and not is_whole(values):
        if _is_ring(values[4::NUSCENES]):
            return NUSCENES
        if values[3::KITTI].max() <= 1 or is_whole(values[3::KITTI]):
            return KITTI
    if len(widths) != 1:
        raise InputError(
            "it is not clearly rows of 4 float32 (KITTI) or 5 (nuScenes). If it is rows of float32, name all "
            "their columns, as in --columns=x,y,z,intensity."
        )
    return widths[0]


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, 0).astype(np.float64)


def _are_floats(values: np.ndarray) -> bool:
    """Other bytes, seen as float32, are huge or tiny."""
    sizes = abs(values[values != 0])
    return not ((sizes > 1e8).any() or np.count_nonzero(sizes < 1e-20) > len(sizes) / 100)


def _fits(values: np.ndarray, width: int) -> bool:
    """No intensity is negative."""
    return bool((values[3::width] >= 0).all()) and not _has_other_period(values, width)


def _is_ring(values: np.ndarray) -> bool:
    return is_whole(values) and bool(((values >= 0) & (values <= 255)).all())


def _has_other_period(values: np.ndarray, width: int) -> bool:
    """A value is most like the one a row later. Rows of another width show as a better match at that lag."""

    def change(lag: int) -> float:
        return float(abs(values[lag:] - values[:-lag]).mean())

    lags = [lag for lag in range(3, 10) if lag % width and 8 * lag <= len(values)]
    return any(change(lag) < 0.7 * change(width) for lag in lags)
