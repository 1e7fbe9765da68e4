"""Runs a model over a whole cloud, one batch of patches at a time."""

import numpy as np
import tensorflow as tf

from gcnma.model import GCNMA
from gcnma.upsampling.lattice import to_lattice
from gcnma.upsampling.patching import cover
from pointcore.clouds import unit_sphere
from pointcore.inference import compiled
from pointcore.progress import progress_bar

# Points in a batch. Small batches stay in a processor's cache; a GPU wants many more.
CPU_BATCH_POINTS, GPU_BATCH_POINTS = 2048, 32768


def children(model: GCNMA, points: np.ndarray, progress: bool = False) -> np.ndarray:
    """Returns `(N, ratio, 3)` new points: each point's own, from the patch where it is most central."""
    sites, places, step = to_lattice(points)
    patches = cover(sites, model.patch_size)
    offsets = np.empty((len(sites), model.ratio, 3))
    batch_points = GPU_BATCH_POINTS if tf.config.list_logical_devices("GPU") else CPU_BATCH_POINTS
    batch_size = max(batch_points // model.patch_size, 1)
    with progress_bar("Upsampling", len(patches.rows), "patch", progress) as bar:
        for start in range(0, len(patches.rows), batch_size):
            rows, owned = (array[start : start + batch_size] for array in (patches.rows, patches.owned))
            offsets[rows[owned]] = _offsets(model, sites[rows], batch_size)[owned]
            bar.update(len(rows))
    return points[:, None] + step * offsets[places]


def _offsets(model: GCNMA, patches: np.ndarray, batch_size: int) -> np.ndarray:
    """Returns `(patches, points, ratio, 3)` offsets from each point to its children."""
    count, size = patches.shape[:2]
    centre, radius = unit_sphere(patches)
    unit = ((patches - centre) / radius).astype(np.float32)
    # One shape, whatever the cloud, so that the model compiles once.
    padded = np.pad(unit, [(0, batch_size - count), (0, model.patch_size - size), (0, 0)])
    lengths = None if size == model.patch_size else np.full(batch_size, size, np.int32)
    dense = compiled(model)(padded, lengths).numpy().reshape(batch_size, -1, model.ratio, 3)
    return (dense[:count, :size] - unit[:, :, None]) * radius[..., None]
