"""Cuts patches from shapes once, into an HDF5 file in the PU1K layout."""

from pathlib import Path

import numpy as np

from gcnma.data.surfaces import surface_of_mesh, surfaces_of_file
from gcnma.settings import PatchSettings
from pointcore.data.cache import cached
from pointcore.files.atomic import PathLike

GENERATED_SHAPES = 36
# The key that gives each patch's shape, by which validation patches are set apart.
SHAPE = "shape"


def points_key(count: int) -> str:
    return f"poisson_{count}"


def normals_key(count: int) -> str:
    return f"normals_{count}"


def cached_patches(files: list[Path], settings: PatchSettings, cache_dir: PathLike | None) -> Path:
    """Returns the patch file for these shapes and then the generated ones."""
    count = len(files) + settings.generated_shapes or GENERATED_SHAPES
    return cached(
        ("patches", settings.cache_key()),
        files,
        count,
        lambda number: _cut(files, number, settings),
        cache_dir,
    )


def _cut(files: list[Path], number: int, settings: PatchSettings) -> list[dict[str, np.ndarray]]:
    rng = np.random.default_rng(number)
    if number < len(files):
        surfaces = list(surfaces_of_file(files[number], settings, rng))
    else:
        from pointcore.geometry import shapes

        surfaces = [surface_of_mesh(shapes.generate(number), settings, rng)]
    # Beside real shapes, generated ones count as the first, which is never held out.
    shape = 0 if 0 < len(files) <= number else number
    return [
        {
            points_key(inputs.shape[1]): inputs.astype(np.float32),
            points_key(truths.shape[1]): truths[..., :3].astype(np.float32),
            normals_key(truths.shape[1]): truths[..., 3:].astype(np.float16),
            SHAPE: np.full(len(inputs), shape),
        }
        for surface in surfaces
        for inputs, truths in surface.patches(settings, rng)
    ]
