"""Cuts patches from shapes once, into an HDF5 file in the PU1K layout."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gcnma.data.measured import simulated_patches, thinned_patches
from gcnma.data.surfaces import Patches, scan_points, surface_of_mesh, surfaces_of_scan
from gcnma.settings import PatchSettings
from pointcore import io
from pointcore.data.batches import held_out
from pointcore.data.cache import cached
from pointcore.files.atomic import PathLike
from pointcore.geometry.clouds import unit_sphere
from pointcore.io.mesh import MESH_SUFFIXES, as_mesh

GENERATED_SHAPES = 36
# The key that gives each patch's shape, by which validation patches are set apart.
SHAPE, SHAPE_STRIDE = "shape", 8
# The key that marks the patches whose input has a sensor's pattern and noise.
MEASURED = "measured"


def points_key(count: int) -> str:
    return f"poisson_{count}"


def normals_key(count: int) -> str:
    return f"normals_{count}"


def cached_patches(files: list[Path], settings: PatchSettings, cache_dir: PathLike | None) -> Path:
    """Returns the patch file for these shapes, then the generated ones, then the simulated scenes."""
    shapes = len(files) + settings.generated_shapes or GENERATED_SHAPES
    is_free = ~held_out(np.arange(len(files)), SHAPE_STRIDE)
    props = [files[each] for each in np.flatnonzero(is_free) if files[each].suffix.lower() in MESH_SUFFIXES]

    def cut(number: int) -> list[dict[str, np.ndarray]]:
        rng = np.random.default_rng(number)
        if number < len(files):
            return [_rows(each, number) for each in _of_file(files[number], settings, rng)]
        if number < shapes:
            from pointcore.geometry.shapes import generate

            found = surface_of_mesh(generate(number), settings, rng).patches(settings, rng)
        else:
            found = simulated_patches(props, settings, rng)
        # Beside real shapes, made ones count as the first, which is never held out.
        return [_rows(each, 0 if files else number) for each in found]

    return cached(("patches", settings.cache_key()), files, shapes + settings.sensor_scenes, cut, cache_dir)


def _of_file(path: Path, settings: PatchSettings, rng: np.random.Generator) -> Iterator[Patches]:
    cloud = io.read(path)
    if cloud.faces is not None:
        yield from surface_of_mesh(as_mesh(cloud, path), settings, rng).patches(settings, rng)
    elif settings.thinned_patches:
        yield thinned_patches(scan_points(cloud, path, settings), settings, rng)
    else:
        for surface in list(surfaces_of_scan(scan_points(cloud, path, settings), settings, rng)):
            yield from surface.patches(settings, rng)


def _rows(patches: Patches, shape: int) -> dict[str, np.ndarray]:
    inputs, truths, is_measured = patches
    centre, radius = unit_sphere(inputs)
    return {
        points_key(inputs.shape[1]): ((inputs - centre) / radius).astype(np.float32),
        points_key(truths.shape[1]): ((truths[..., :3] - centre) / radius).astype(np.float32),
        normals_key(truths.shape[1]): truths[..., 3:].astype(np.float16),
        SHAPE: np.full(len(inputs), shape),
        MEASURED: np.full(len(inputs), is_measured, np.uint8),
    }
