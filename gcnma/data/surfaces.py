"""Even samples of a mesh or a dense scan, and the patches cut from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from gcnma.data.settings import PatchSettings
from pointcore import io
from pointcore.clouds import distinct_rows, farthest_points, finite_rows, normalised, unit_sphere
from pointcore.errors import InputError
from pointcore.io.mesh import read_mesh, sample_mesh
from pointcore.ops.normals import estimate_normals

# Farthest-point sampling of this many times the points gives a Poisson-disk set.
INPUT_OVERSAMPLING = 8
TRUTH_OVERSAMPLING = 3
# A patch may stand for less than its share of the surface, and still needs a whole truth.
SPARE_TRUTH = 1.15


@dataclass
class Surface:
    """Two independent samples in farthest-point order, so that every prefix is even.

    Attributes:
        sparse: `(n, 3)`.
        dense: `(m, 6)` with normals, where `m` is at least `truth_factor × n`.
    """

    sparse: np.ndarray
    dense: np.ndarray

    @classmethod
    def from_pools(cls, sparse: np.ndarray, dense: np.ndarray, count: int, factor: int) -> "Surface":
        dense_count = min(int(SPARE_TRUTH * factor * count), len(dense))
        return cls(sparse[farthest_points(sparse, count)], dense[farthest_points(dense[:, :3], dense_count)])

    def patches(self, settings: PatchSettings, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
        """Yields, for each density, the inputs and truths around random seeds, nearest the seed first."""
        size = settings.input_size
        for wanted in settings.shape_points:
            sparse = self.sparse[: max(wanted, size)]
            tree = KDTree(sparse)
            owners = tree.query(self.dense[:, :3])[1]
            patches = tree.query(sparse[rng.integers(len(sparse), size=settings.patches_per_shape)], size)[1]
            inputs = sparse[patches]
            truths = self.dense[
                [_truth_rows(rows, owners, len(sparse), settings.truth_factor) for rows in patches]
            ]
            centre, radius = unit_sphere(inputs)
            truths[..., :3] = (truths[..., :3] - centre) / radius
            yield (inputs - centre) / radius, truths


def _truth_rows(patch: np.ndarray, owners: np.ndarray, sparse_count: int, factor: int) -> np.ndarray:
    """Returns an even sample of the surface that is nearer to the patch than to the other input points.

    The points nearest the seed would not do: on thin parts they reach far past the input, or stop short.
    """
    ranks = np.full(sparse_count, -1)
    ranks[patch] = np.arange(len(patch))
    rows = np.resize(np.flatnonzero(ranks[owners] >= 0), factor * len(patch))
    return rows[np.argsort(ranks[owners[rows]], kind="stable")]


def surfaces_of_file(path: Path, settings: PatchSettings, rng: np.random.Generator) -> Iterator[Surface]:
    mesh = read_mesh(path)
    if mesh is not None:
        yield surface_of_mesh(mesh, settings, rng)
        return
    points = io.read(path).points
    points = points[finite_rows(points)]
    points = points[distinct_rows(points)[0]]
    needed = settings.input_size * settings.truth_factor
    if len(points) < needed:
        raise InputError(f"{path} has {len(points)} distinct points; a patch's truth needs {needed}.")
    yield from _surfaces_of_scan(normalised(points), settings, rng)


def surface_of_mesh(mesh: Any, settings: PatchSettings, rng: np.random.Generator) -> Surface:
    count, factor = _most_points(settings), settings.truth_factor
    sparse = sample_mesh(mesh, INPUT_OVERSAMPLING * count, rng).points
    dense = sample_mesh(mesh, TRUTH_OVERSAMPLING * factor * count, rng)
    return Surface.from_pools(sparse, np.column_stack(list(dense.columns().values())), count, factor)


def _surfaces_of_scan(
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
        yield Surface.from_pools(rng.permutation(region), rng.permutation(dense), count, factor)


def _most_points(settings: PatchSettings) -> int:
    return max(*settings.shape_points, settings.input_size)
