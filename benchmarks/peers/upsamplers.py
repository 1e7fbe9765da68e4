"""Rival upsamplers: a classical one, and any that a folder holds."""

import functools
import multiprocessing
import os
import runpy
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import fpsample
import numpy as np
from scipy.spatial import KDTree

MIDPOINT_NEIGHBOURS = 8


def midpoints(points: np.ndarray, bucketed: bool) -> np.ndarray:
    """Thins the midpoints to each point's neighbours by farthest-point sampling, plain or in a k-d tree."""
    neighbours = KDTree(points).query(points, MIDPOINT_NEIGHBOURS)[1]
    middles = ((points[:, None] + points[neighbours]) / 2).reshape(-1, 3).astype(np.float32)
    if bucketed:
        return middles[fpsample.bucket_fps_kdline_sampling(middles, 4 * len(points), h=7, start_idx=0)]
    return middles[fpsample.fps_sampling(middles, 4 * len(points), start_idx=0)]


class Outsider:
    """A file's `upsample`, in a process of its own, since research code shares module names."""

    def __init__(self, file: Path, points: np.ndarray) -> None:
        self.file, self.points = file, points
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.pid = self.pool.submit(os.getpid).result()

    def __call__(self) -> None:
        dense = self.pool.submit(_run, self.file, self.points).result()
        if dense.shape != (4 * len(self.points), 3):
            raise ValueError(f"{self.file} gave an array of shape {dense.shape}.")


def _run(file: Path, points: np.ndarray) -> np.ndarray:
    return _load(file)(points)


@functools.cache
def _load(file: Path) -> Callable[[np.ndarray], np.ndarray]:
    return runpy.run_path(str(file))["upsample"]
