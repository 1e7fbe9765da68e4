"""Scores upsampling on real scans: three quarters of each are removed, and restored.

Each figure comes with a baseline's, as NAME_baseline, and as NAME_ratio to that.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import KDTree

from gcnma.evaluation import baselines
from gcnma.evaluation.result import Evaluation
from gcnma.settings import DensifySettings
from gcnma.upsampler import Upsampler
from gcnma.upsampling.clouds import upsample
from gcnma.upsampling.network import Network
from gcnma.upsampling.scan import RING_NAMES, Scan, codes_of
from pointcore import io
from pointcore.files.listing import SHAPE_SUFFIXES, files_under
from pointcore.geometry.clouds import distinct_rows, in_blocks, spread_rows
from pointcore.geometry.scans import valid_rows
from pointcore.geometry.units import units_of
from pointcore.geometry.vectors import dot, length, principal_axes
from pointcore.io.classes import GROUND
from pointcore.io.cloud import PointCloud
from pointcore.io.crs import LOCAL
from pointcore.messages.errors import InputError
from pointcore.messages.progress import progress_bar

RATIO, PLANE_POINTS, LEAST_POINTS, GROUND_SAMPLE = 4, 12, 200, 20_000
# Removed returns within this many degrees judge a new point. It is wrong at this share of range from them.
SAME_DIRECTION, WRONG_RANGE = 0.2, 0.05

# Gives the new points for a cloud. The flag says whether its own will stay among them, as in a file.
Restore = Callable[[PointCloud, bool], np.ndarray]


def evaluate_scans(data: Path, model: Upsampler, line_model: str, progress: bool) -> Evaluation:
    files = [data] if data.is_file() else files_under(data, SHAPE_SUFFIXES)
    if not files:
        raise InputError(f"{data} holds no scans, and is not a test folder with input_2048/input_2048.")
    settings, seconds, scans = DensifySettings(line_model=line_model), [], {}

    def restore(cloud: PointCloud, keep: bool) -> np.ndarray:
        start = time.perf_counter()
        if keep:
            scan = Scan(cloud, np.arange(len(cloud)), settings, LOCAL, "The thinned scan")
            tiles = scan.by_count(Network(model), (RATIO - 1) * len(cloud), True, lambda _: None).tiles()
            points = np.vstack([tile.points for tile in tiles])
        else:
            points = upsample(cloud.points, RATIO, model, crs=LOCAL, line_model=line_model)
        seconds.append(time.perf_counter() - start)
        return points

    with progress_bar("Evaluating", len(files), "scan", progress, leave=False) as bar:
        for path in files:
            scans[path.relative_to(data).as_posix() if data.is_dir() else path.name] = _score(path, restore)
            bar.update()
    return Evaluation(scans, float(np.median(seconds)))


def _score(path: Path, restore: Restore) -> dict[str, float]:
    cloud = io.read(path)
    rows = valid_rows(cloud.points)
    rows = np.random.default_rng(0).permutation(rows[distinct_rows(cloud.points[rows])[0]])
    if cloud.faces is not None or len(rows) < LEAST_POINTS:
        raise InputError(f"{path} is a mesh, or has under {LEAST_POINTS} points: too few to remove any.")
    cloud = cloud.take(rows)
    rings, classes = codes_of(cloud, *RING_NAMES), codes_of(cloud, "classification")
    if rings is not None and len(np.unique(rings)) > 2 * RATIO:
        sensor = 0 if cloud.viewpoint is None else cloud.viewpoint[:3]
        return _of_sweep(cloud.points - sensor, np.unique(rings, return_inverse=True)[1], restore)
    points = cloud.points * units_of(cloud.points, cloud.crs, str(path)).factors
    figures = _of_surfaces(points, restore)
    if classes is not None and np.count_nonzero(classes == GROUND) >= LEAST_POINTS:
        figures |= _of_ground(points[classes == GROUND] - points.min(axis=0), restore)
    return figures


def _beside(names: tuple[str, ...], ours: tuple[float, ...], theirs: tuple[float, ...]) -> dict[str, float]:
    return {
        name + ending: float(value)
        for name, own, other in zip(names, ours, theirs, strict=True)
        for ending, value in (("", own), ("_baseline", other), ("_ratio", own / other if other else 1))
    }


def _of_surfaces(points: np.ndarray, restore: Restore) -> dict[str, float]:
    """The unsquared Chamfer distance to the removed points, and the mean distance to their local planes."""
    kept, removed = np.split(points, [len(points) // RATIO])
    truth = KDTree(removed)

    def distances(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nearest, rows = truth.query(points, PLANE_POINTS, workers=-1)
        around = removed[rows] - points[:, None]
        return nearest[:, 0], abs(dot(around.mean(axis=1), principal_axes(around)[1][:, 0]))

    def figures(dense: np.ndarray) -> tuple[float, float]:
        to_points, to_planes = in_blocks(distances, dense)
        return to_points.mean() + KDTree(dense).query(removed, workers=-1)[0].mean(), to_planes.mean()

    ours, theirs = restore(PointCloud(kept), False), baselines.midpoints(kept)
    return _beside(("chamfer", "planes"), figures(ours), figures(theirs))


def _of_ground(points: np.ndarray, restore: Restore) -> dict[str, float]:
    """The height error against the removed points' triangulation, beside a spline's at the same places."""
    kept, removed = np.split(points, [len(points) // RATIO])
    dense = restore(PointCloud(kept, {"classification": np.full(len(kept), GROUND)}), True)
    dense = dense[spread_rows(len(dense), GROUND_SAMPLE)]
    true = LinearNDInterpolator(removed[:, :2], removed[:, 2])(dense[:, :2])
    heights = dense[:, 2], baselines.spline_heights(kept, dense[:, :2])
    ours, theirs = (np.sqrt(np.nanmean((each - true) ** 2)) for each in heights)
    return _beside(("ground_rmse",), (ours,), (theirs,))


def _of_sweep(points: np.ndarray, rings: np.ndarray, restore: Restore) -> dict[str, float]:
    """Keeps every fourth ring, as bare coordinates. The sensor is at the origin, with z up."""
    is_kept = rings % RATIO == 0
    kept, removed = points[is_kept], points[~is_kept & (rings < rings[is_kept].max())]
    ranges, views = length(removed), KDTree(_directions(removed))

    def gap(dense: np.ndarray) -> float:
        return (KDTree(dense).query(removed, workers=-1)[0] / ranges).mean()

    at_first = gap(kept)

    def figures(new: np.ndarray) -> tuple[float, float]:
        angles, rows = views.query(_directions(new), 2, workers=-1)
        is_wrong = (abs(length(new)[:, None] / ranges[rows] - 1) > WRONG_RANGE).all(axis=1)
        is_judged = angles[:, 0] < SAME_DIRECTION
        return gap(np.vstack([kept, new])) / at_first, is_wrong[is_judged].sum() / max(is_judged.sum(), 1)

    ours, theirs = restore(PointCloud(kept), True), baselines.between_rings(kept, rings[is_kept])
    return _beside(("gap_left", "wrong"), figures(ours), figures(theirs))


def _directions(points: np.ndarray) -> np.ndarray:
    x, y, z = points.T
    return np.degrees(np.column_stack([np.arctan2(y, x), RATIO * np.arctan2(z, np.hypot(x, y))]))
