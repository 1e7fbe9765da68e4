"""A LiDAR sweep as bare float32 rows: KITTI's x, y, z, intensity, and nuScenes's, which add the ring."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pointcore.io import positional
from pointcore.io.cloud import PointCloud
from pointcore.io.leading_column import is_whole
from pointcore.io.names import AXES
from pointcore.messages.errors import InputError

NAMES = (*AXES, "intensity")
KITTI, NUSCENES = 4, 5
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
    widths = (NUSCENES,) if path.name.lower().endswith(".pcd.bin") else (KITTI, NUSCENES)
    width = _width(values[:SAMPLED_VALUES], [each for each in widths if size % (values.itemsize * each) == 0])
    columns = list(values.reshape(-1, width).T)
    names = positional.filled([*NAMES, *("ring" * _is_ring(each) for each in columns[KITTI:])])
    return replace(positional.named(names, columns), notes=positional.guessed(names))


def _width(values: np.ndarray, widths: list[int]) -> int:
    """The file says nothing of its rows, and its size may suit both kinds, so the values decide."""
    if widths and not len(values):
        return widths[0]
    with np.errstate(invalid="ignore"):
        values = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    sizes = abs(values[values != 0])
    # Other bytes, seen as float32, are huge or tiny.
    if (sizes > 1e8).any() or np.count_nonzero(sizes < 1e-20) > len(sizes) / 100:
        widths = []
    widths = [each for each in widths if values[3::each].min() >= 0 and not _has_other_period(values, each)]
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


def _is_ring(values: np.ndarray) -> bool:
    return is_whole(values) and bool(((values >= 0) & (values <= 255)).all())


def _has_other_period(values: np.ndarray, width: int) -> bool:
    """A value is most like the one a row later. Rows of another width show as a better match at that lag."""

    def change(lag: int) -> float:
        return float(abs(values[lag:] - values[:-lag]).mean())

    lags = [lag for lag in range(3, 10) if lag % width and 8 * lag <= len(values)]
    return any(change(lag) < 0.7 * change(width) for lag in lags)
