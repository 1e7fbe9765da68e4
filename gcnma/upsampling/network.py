"""Runs a model over part of a cloud, one batch of patches at a time."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf
from scipy.spatial import KDTree

from gcnma.model import GCNMA
from gcnma.upsampling.patching import cover
from pointcore.clouds import unit_sphere
from pointcore.errors import InputError
from pointcore.inference import compiled

# Points in a batch. Small batches stay in a processor's cache; a GPU wants many more.
CPU_BATCH_POINTS, GPU_BATCH_POINTS = 1024, 32768
MOST_THREADS = 16


def children(
    model: GCNMA, tree: KDTree, targets: np.ndarray, anchored: bool, advance: Callable[[float], object]
) -> np.ndarray:
    """Returns `(targets, ratio, 3)` new points: each target's own children.

    Args:
        tree, targets: As for `cover`, with the targets in rising order.
        anchored: Asks a model with `anchors` to make each point its own first child.
        advance: Receives the share of the work that each batch was.
    """
    patches = cover(tree, targets, model.patch_size)
    batch_size = _batch_size(model)
    offsets = np.empty((len(targets), model.ratio, 3))

    def run(start: int) -> float:
        rows, owned = (array[start : start + batch_size] for array in (patches.rows, patches.owned))
        offsets[np.searchsorted(targets, rows[owned])] = _offsets(
            model, tree.data[rows], batch_size, anchored
        )[owned]
        return len(rows) / len(patches.rows)

    for share in _workers().map(run, range(0, len(patches.rows), batch_size)):
        advance(share)
    if not np.isfinite(offsets).all():
        raise InputError("The model gave points that are not finite.")
    return tree.data[targets, None] + offsets


def prepare(model: GCNMA) -> None:
    """Starts compiling the model, so that a caller can index its cloud meanwhile."""
    patch = np.random.default_rng(0).random((1, model.patch_size, 3))
    _workers().submit(_offsets, model, patch, _batch_size(model), False)


@functools.cache
def _workers() -> ThreadPoolExecutor:
    """XLA spreads a small batch badly over the cores, so each core takes batches of its own."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))


def _batch_size(model: GCNMA) -> int:
    points = GPU_BATCH_POINTS if tf.config.list_logical_devices("GPU") else CPU_BATCH_POINTS
    return max(points // model.patch_size, 1)


def _offsets(model: GCNMA, patches: np.ndarray, batch_size: int, anchored: bool) -> np.ndarray:
    """Returns `(patches, points, ratio, 3)` offsets from each point to its children."""
    count, size = patches.shape[:2]
    centre, radius = unit_sphere(patches)
    unit = ((patches - centre) / radius).astype(np.float32)
    # One shape, whatever the cloud, so that the model compiles once.
    padded = np.pad(unit, [(0, batch_size - count), (0, model.patch_size - size), (0, 0)])
    lengths = None if size == model.patch_size else np.full(batch_size, size, np.int32)
    inputs = {"points": padded, "anchored": np.full(batch_size, anchored)} if model.anchors else padded
    dense = compiled(model)(inputs, lengths).numpy().reshape(batch_size, -1, model.ratio, 3)
    return (dense[:count, :size] - unit[:, :, None]) * radius[..., None]
