"""Even samples of a mesh or a dense scan, and the patches cut from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from gcnma.settings import PatchSettings
from pointcore.geometry.clouds import distinct_rows, farthest_points, normalised
from pointcore.geometry.scans import valid_rows
from pointcore.geometry.units import units_of
from pointcore.io.cloud import PointCloud
from pointcore.io.mesh import sample_mesh
from pointcore.messages.errors import InputError
from pointcore.ops.normals import estimate_normals

# Farthest-point sampling of this many times the points gives a Poisson-disk set. Samplers differ in how
# even they are, so the inputs do too.
INPUT_OVERSAMPLINGS = (3, 6, 8, 8)
TRUTH_OVERSAMPLING = 3
# A patch may stand for less than its share of the surface, and still needs a whole truth.
SPARE_TRUTH = 1.15
# Holes are cut around this many points, each taking this range of shares of the shape.
HOLES, HOLE_SHARES = 6, (0.01, 0.08)


class Patches(NamedTuple):
    """Patches whose rows start at the middle and go outwards.

    Attributes:
        inputs, truths: `(patches, points, 3)`, and `(patches, more points, 6)` with normals.
        is_measured: The inputs have a sensor's pattern and noise.
    """

    inputs: np.ndarray
    truths: np.ndarray
    is_measured: bool = False


@dataclass
class Surface:
    """Two independent samples.

    Attributes:
        pool: `(n, 3)` random points, to draw inputs from.
        dense: `(m, 6)` with normals, in farthest-point order, so that every prefix is even.
    """

    pool: np.ndarray
    dense: np.ndarray

    @classmethod
    def from_pools(cls, pool: np.ndarray, dense: np.ndarray, count: int, factor: int) -> "Surface":
        dense_count = min(int(SPARE_TRUTH * factor * count), len(dense))
        return cls(pool, dense[farthest_points(dense[:, :3], dense_count)])

    def patches(self, settings: PatchSettings, rng: np.random.Generator) -> Iterator[Patches]:
        """Yields, for each density, those around random seeds."""
        size = settings.input_size
        for wanted in settings.shape_points:
            count = min(max(wanted, size), len(self.dense) // settings.truth_factor)
            sparse, dense = _even_sample(self.pool, count, rng), self.dense
            if rng.random() < settings.open_fraction and count >= 2 * size:
                sparse, dense = _with_holes(sparse, dense, rng)
            tree = KDTree(sparse)
            owners = tree.query(dense[:, :3])[1]
            patches = tree.query(sparse[rng.integers(len(sparse), size=settings.patches_per_shape)], size)[1]
            truths = [_truth_rows(rows, owners, len(sparse), settings.truth_factor) for rows in patches]
            yield Patches(sparse[patches], dense[truths])


def _even_sample(pool: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Returns a Poisson-disk sample. Half of them then take a step of Lloyd's method, for variety."""
    pool = rng.permutation(pool)[: rng.choice(INPUT_OVERSAMPLINGS) * count]
    sample = pool[farthest_points(pool, count)]
    if rng.random() < 0.5:
        return sample
    cells = KDTree(sample).query(pool)[1]
    centres = np.column_stack([np.bincount(cells, axis) / np.bincount(cells) for axis in pool.T])
    order = np.lexsort([np.linalg.norm(pool - centres[cells], axis=1), cells])
    return pool[order[np.unique(cells[order], return_index=True)[1]]]


def _with_holes(sparse: np.ndarray, dense: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Cuts the same balls and cubes out of both samples, which leaves open borders."""
    for _ in range(HOLES):
        centre, norm = sparse[rng.integers(len(sparse))], rng.choice([2, np.inf])
        distances = [np.linalg.norm(cloud[:, :3] - centre, norm, axis=1) for cloud in (sparse, dense)]
        radius = np.quantile(distances[0], rng.uniform(*HOLE_SHARES))
        sparse, dense = sparse[distances[0] >= radius], dense[distances[1] >= radius]
    return sparse, dense


def _truth_rows(patch: np.ndarray, owners: np.ndarray, sparse_count: int, factor: int) -> np.ndarray:
    """Returns an even sample of the surface that is nearer to the patch than to the other input points.

    The points nearest the seed would not do: on thin parts they reach far past the input, or stop short.
    """
    ranks = np.full(sparse_count, -1)
    ranks[patch] = np.arange(len(patch))
    rows = np.resize(np.flatnonzero(ranks[owners] >= 0), factor * len(patch))
    return rows[np.argsort(ranks[owners[rows]], kind="stable")]


def scan_points(cloud: PointCloud, path: Path, settings: PatchSettings) -> np.ndarray:
    """Returns a scan's distinct points, in one unit along every axis and within radius 1."""
    points = cloud.points[valid_rows(cloud.points)]
    points = points[distinct_rows(points)[0]]
    points = points * units_of(points, cloud.crs, str(path)).factors
    needed = settings.input_size * settings.truth_factor
    if len(points) < needed:
        raise InputError(f"{path} has {len(points)} distinct points; a patch's truth needs {needed}.")
    return normalised(points)


def surface_of_mesh(mesh: Any, settings: PatchSettings, rng: np.random.Generator) -> Surface:
    count, factor = _most_points(settings), settings.truth_factor
    pool = sample_mesh(mesh, max(INPUT_OVERSAMPLINGS) * count, rng).points
    dense = sample_mesh(mesh, TRUTH_OVERSAMPLING * factor * count, rng)
    return Surface.from_pools(pool, np.column_stack(list(dense.columns().values())), count, factor)


def surfaces_of_scan(
    points: np.ndarray, settings: PatchSettings, rng: np.random.Generator
) -> Iterator[Surface]:
    """Treats a large scan as several shapes, so that patches show its detail and not only its outline."""
    factor = settings.truth_factor
    region_size = min(TRUTH_OVERSAMPLING * factor * _most_points(settings), len(points))
    count = min(_most_points(settings), region_size // factor)
    tree = KDTree(points)
    for seed in points[rng.integers(len(points), size=len(points) // region_size)]:
        region = points[tree.query(seed, region_size)[1]]
        dense = np.hstack([region, estimate_normals(region[None])[0]])
        yield Surface.from_pools(region, rng.permutation(dense), count, factor)


def _most_points(settings: PatchSettings) -> int:
    return max(*settings.shape_points, settings.input_size)
