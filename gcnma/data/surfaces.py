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


@dataclass
class Surface:
    """Two independent samples in farthest-point order, so that every prefix is even.

    Attributes:
        sparse: `(n, 3)`.
        dense: `(truth_factor × n, 6)`, with normals.
    """

    sparse: np.ndarray
    dense: np.ndarray

    @classmethod
    def from_pools(cls, sparse: np.ndarray, dense: np.ndarray, count: int, factor: int) -> "Surface":
        return cls(
            sparse[farthest_points(sparse, count)], dense[farthest_points(dense[:, :3], factor * count)]
        )

    def patches(self, settings: PatchSettings, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
        """Yields, for each density, the inputs and truths around random seeds, nearest the seed first."""
        size, factor = settings.input_size, settings.truth_factor
        for wanted in settings.shape_points:
            sparse = self.sparse[: max(wanted, size)]
            dense = self.dense[: factor * len(sparse)]
            seeds = dense[rng.integers(len(dense), size=settings.patches_per_shape), :3]
            inputs = sparse[KDTree(sparse).query(seeds, size)[1]]
            truths = dense[KDTree(dense[:, :3]).query(seeds, factor * size)[1]]
            centre, radius = unit_sphere(inputs)
            truths[..., :3] = (truths[..., :3] - centre) / radius
            yield (inputs - centre) / radius, truths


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
