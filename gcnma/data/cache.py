"""Cuts patches from shapes once, into an HDF5 file in the PU1K layout."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np

from gcnma.data.settings import PatchSettings
from gcnma.data.surfaces import surface_of_mesh, surfaces_of_file
from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.progress import progress_bar

FORMAT_VERSION = 1
GENERATED_SHAPES = 32
MOST_THREADS = 8
# The key that gives each patch's shape, by which validation patches are set apart.
SHAPE = "shape"


def points_key(count: int) -> str:
    return f"poisson_{count}"


def normals_key(count: int) -> str:
    return f"normals_{count}"


def cached_patches(files: list[Path], settings: PatchSettings, cache_dir: PathLike | None) -> Path:
    """Returns the patch file for these shapes, or for generated ones if there are none."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(cache_dir or home / "gcnma-pcgat") / f"patches-{_fingerprint(files, settings)}.h5"
    if path.exists():
        return path
    count = len(files) or GENERATED_SHAPES
    with (
        atomic.replacing(path) as draft,
        h5py.File(draft, "w") as file,
        progress_bar("Cutting patches", count, "shape") as bar,
        ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool,
        closing(pool.map(lambda number: _cut(files, number, settings), range(count))) as cut,  # type: ignore[type-var]
    ):
        for number, groups in enumerate(cut):
            for inputs, truths in groups:
                _append(file, points_key(inputs.shape[1]), inputs.astype(np.float32))
                _append(file, points_key(truths.shape[1]), truths[..., :3].astype(np.float32))
                _append(file, normals_key(truths.shape[1]), truths[..., 3:].astype(np.float16))
                _append(file, SHAPE, np.full(len(inputs), number))
            bar.update()
    return path


def _cut(files: list[Path], number: int, settings: PatchSettings) -> list[tuple[np.ndarray, ...]]:
    rng = np.random.default_rng(number)
    if files:
        surfaces = list(surfaces_of_file(files[number], settings, rng))
    else:
        from pointcore import shapes

        surfaces = [surface_of_mesh(shapes.generate(number), settings, rng)]
    return [group for surface in surfaces for group in surface.patches(settings, rng)]


def _fingerprint(files: list[Path], settings: PatchSettings) -> str:
    cut = (
        settings.input_size,
        settings.truth_factor,
        list(settings.shape_points),
        settings.patches_per_shape,
    )
    stats = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr((FORMAT_VERSION, cut, stats)).encode()).hexdigest()[:16]


def _append(file: h5py.File, key: str, rows: np.ndarray) -> None:
    if key not in file:
        row = rows.shape[1:]
        file.create_dataset(
            key, (0, *row), rows.dtype, maxshape=(None, *row), chunks=(1, *row) if row else True
        )
    file[key].resize(len(file[key]) + len(rows), axis=0)
    file[key][-len(rows) :] = rows
