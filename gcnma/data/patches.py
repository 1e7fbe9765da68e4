"""Finds a data set's patch file, splits it, and turns its rows into batches."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gcnma.data.cache import MEASURED, SHAPE, SHAPE_STRIDE, cached_patches, normals_key, points_key
from gcnma.settings import PatchSettings
from pointcore import io
from pointcore.data import augmentation
from pointcore.data.batches import Examples, held_out
from pointcore.files import hdf5
from pointcore.files.atomic import PathLike
from pointcore.files.listing import HDF5_SUFFIXES, SHAPE_SUFFIXES, files_under
from pointcore.geometry.clouds import unit_sphere
from pointcore.messages.errors import InputError

# The published files do not name their shapes, but keep each one's patches together, so validation takes
# every twentieth of a hundred stretches.
STRETCHES, STRETCH_STRIDE = 100, 20
# The settings that only cutting patches from shapes reads.
CUTTING = tuple(PatchSettings().cache_key().keys() - {"ratio", "patch_size", "truth_ratio"})


def open_patches(path: PathLike | None, settings: PatchSettings, cache_dir: PathLike | None) -> "PatchFile":
    """Recognises a data set by its files. No path means generated shapes."""
    suffixes = (*HDF5_SUFFIXES, *SHAPE_SUFFIXES)
    files = files_under(Path(path), suffixes) if path else []
    if path and not files:
        raise InputError(f"{path} holds no training data ({', '.join(suffixes)}).")
    published = [file for file in files if file.suffix.lower() in HDF5_SUFFIXES]
    if len(published) > 1:
        raise InputError(f"{path} holds {len(published)} HDF5 files: name one, such as {published[0]}.")
    if published:
        return PatchFile(published[0], settings, CUTTING)
    return PatchFile(cached_patches(files, settings, cache_dir), settings)


class PatchFile:
    """Reads patches from disk as batches need them.

    Attributes:
        settings: With the patch size resolved.
        unused: The settings that have no effect on this file.
        training, validation: The two splits.
    """

    def __init__(self, path: Path, settings: PatchSettings, unused: tuple[str, ...] = ()) -> None:
        self.path, self.unused = path, unused
        with io.reading(path):
            self.file = hdf5.open_contained(path)
            self._choose_arrays(settings)
        is_held_out = self._held_out()
        self.is_measured = self.file[MEASURED][:] if MEASURED in self.file else np.zeros_like(is_held_out)
        self.training = self._examples(np.flatnonzero(~is_held_out), augment=True)
        self.validation = self._examples(np.flatnonzero(is_held_out), augment=False)

    def _choose_arrays(self, settings: PatchSettings) -> None:
        sizes = [int(found[1]) for key in self.file if (found := re.fullmatch(r"poisson_(\d+)", key))]
        if not sizes:
            raise InputError(f"it has no patches such as {points_key(1024)}, only {', '.join(self.file)}.")
        stored, factor = max(sizes), settings.truth_factor
        size = settings.patch_size or min(settings.input_size, stored // factor)
        if size * factor > stored:
            raise InputError(f"its truths have {stored} points, too few for {factor} × {size}.")
        self.settings = replace(settings, patch_size=size, truth_ratio=factor)
        self.truths = self.file[points_key(stored)]
        self.inputs = self.file.get(points_key(size))
        self.normals = self.file.get(normals_key(stored)) if settings.normals else None
        for array, rows in ((self.truths, stored), (self.inputs, size)):
            if array is not None and (array.ndim != 3 or array.shape[:2] != (len(self.truths), rows)):
                raise InputError(
                    f"{array.name} has shape {array.shape}, not ({len(self.truths)}, {rows}, 3)."
                )
        if len(self.truths) < 2:
            raise InputError("training and validation need a patch each.")

    def _held_out(self) -> np.ndarray:
        count = len(self.truths)
        if SHAPE in self.file and self.file[SHAPE][:].any():
            return held_out(self.file[SHAPE][:], SHAPE_STRIDE)
        return held_out(np.arange(count) * min(STRETCHES, count) // count, STRETCH_STRIDE)

    def _examples(self, rows: np.ndarray, augment: bool) -> Examples:
        return Examples(len(rows), lambda number, rng: self._example(rows[number], rng, augment))

    def _example(self, row: int, rng: np.random.Generator, augment: bool) -> tuple[Any, np.ndarray]:
        """Both splits get uneven and noisy inputs, since undoing those is part of the task."""
        settings = self.settings
        sparse, truth = self._pair(row, rng)
        centre, radius = unit_sphere(sparse)
        sparse, truth[:, :3] = (sparse - centre) / radius, (truth[:, :3] - centre) / radius
        if rng.random() < settings.noisy_fraction and not self.is_measured[row]:
            sparse = augmentation.jittered(rng, sparse, rng.uniform(min(settings.noise), max(settings.noise)))
        if rng.random() < settings.outlier_fraction:
            sparse = augmentation.with_outliers(rng, sparse)
        if augment:
            turn = augmentation.random_rotation(rng) if settings.rotate else np.eye(3)
            scale = rng.uniform(min(settings.scale), max(settings.scale))
            sparse, truth = sparse @ turn * scale, (truth.reshape(-1, 3) @ turn).reshape(truth.shape)
            truth[:, :3] *= scale
        inputs: Any = sparse.astype(np.float32)
        if settings.anchored_fraction:
            inputs = {"points": inputs, "anchored": np.array(rng.random() < settings.anchored_fraction)}
        return inputs, truth.astype(np.float32)

    def _pair(self, row: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        settings = self.settings
        size = settings.input_size
        truth = self.truths[row][:, :3].astype(np.float64)
        draw = np.inf if self.is_measured[row] else rng.random()  # A sensor's own pattern stays.
        if draw < settings.scan_line_fraction:
            sparse = truth[np.sort(augmentation.scan_line_rows(rng, truth, size))]
        elif self.inputs is None or draw < settings.scan_line_fraction + settings.uneven_fraction:
            sparse = truth[np.sort(augmentation.uneven_rows(rng, len(truth), size, settings.uneven_spread))]
        else:
            sparse = self.inputs[row][:, :3].astype(np.float64)
        if not (np.isfinite(truth).all() and np.isfinite(sparse).all()):
            raise InputError(f"Patch {row} of {self.path} has points that are not finite.")
        if self.normals is not None:
            truth = np.hstack([truth, self.normals[row]])
        if len(truth) > size * settings.truth_factor:
            truth = truth[np.sort(rng.choice(len(truth), size * settings.truth_factor, replace=False))]
        return sparse, truth
