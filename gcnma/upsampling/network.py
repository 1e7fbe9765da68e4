"""Runs a model over part of a cloud, one batch of patches at a time."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from scipy.spatial import KDTree

from gcnma.upsampler import Upsampler
from gcnma.upsampling.patching import make_patches
from pointcore.geometry.arrays import NUMPY
from pointcore.geometry.clouds import unit_sphere
from pointcore.messages.errors import InputError
from pointcore.messages.progress import Advance
from pointcore.models.inference import infer, workers
from pointcore.ops.xla import has_gpu

# Points in a batch. Small ones stay in a processor's cache; larger ones hide Python's share, or fill a GPU.
CPU_BATCH_POINTS, EAGER_BATCH_POINTS, GPU_BATCH_POINTS = 512, 6144, 32768


class Network:
    """A model and its batch size. `jit_compile` costs seconds at first, then runs several times faster."""

    def __init__(self, model: Upsampler, jit_compile: bool = True) -> None:
        self.model, self.ratio, self.jit_compile = model, model.ratio, jit_compile
        self.patch_size = model.widest_patch
        on_cpu = CPU_BATCH_POINTS if jit_compile else EAGER_BATCH_POINTS
        points = GPU_BATCH_POINTS if has_gpu() else on_cpu
        self.batch_size = max(points // self.patch_size, 1)

    def prepare(self) -> None:
        """Starts compiling the model, so that a caller can index its cloud meanwhile."""
        workers().submit(self._offsets, np.random.default_rng(0).random((1, self.patch_size, 3)), False)

    def children(
        self,
        tree: KDTree,
        targets: np.ndarray,
        anchored: bool,
        advance: Advance,
        neighbours: np.ndarray | None = None,
    ) -> np.ndarray:
        """Returns `(targets, ratio, 3)` new points: each target's own children.

        Args:
            tree, targets, neighbours: As for `make_patches`, with the targets in rising order.
            anchored: Asks a model with `anchors` to make each point its own first child.
            advance: Receives the share of the work that each batch was.
        """
        patches = make_patches(tree, targets, self.patch_size, neighbours)
        offsets = np.empty((len(targets), self.ratio, 3))

        def run(start: int) -> None:
            advance(0)  # It raises if the work is no longer wanted.
            rows, owned = (array[start : start + self.batch_size] for array in (patches.rows, patches.owned))
            offsets[np.searchsorted(targets, rows[owned])] = self._offsets(tree.data[rows], anchored)[owned]
            advance(len(rows) / len(patches.rows))

        for _ in workers().map(run, range(0, len(patches.rows), self.batch_size)):
            pass
        if not np.isfinite(offsets).all():
            raise InputError("The model gave points that are not finite.")
        return tree.data[targets, None] + offsets

    def _offsets(self, patches: np.ndarray, anchored: bool) -> np.ndarray:
        return child_offsets(patches, self.ratio, functools.partial(self._run, anchored=anchored))

    def _run(self, patches: np.ndarray, anchored: bool) -> np.ndarray:
        """Pads to one shape, whatever the cloud, so that the model compiles once."""
        count, size = patches.shape[:2]
        wanted = self.patch_size if self.jit_compile else max(size, self.model.min_points)
        rows = wanted if self.model.takes_padding else size
        jit_compile = self.jit_compile and rows == self.patch_size
        batch = self.batch_size if jit_compile else count
        padded = np.pad(patches, [(0, 0), (0, rows - size), (0, 0)])
        padded = tf.constant(np.resize(padded, (batch, rows, 3)))
        lengths = None if size == rows else np.full(batch, size, np.int32)
        inputs = {"points": padded, "anchored": np.full(batch, anchored)} if self.model.anchors else padded
        return infer(self.model, inputs, lengths, jit_compile)[:count, : size * self.ratio]


def child_offsets(patches: Any, ratio: int, run: Callable[[Any], Any], xp: Any = NUMPY) -> Any:
    """Returns `(patches, points, ratio, 3)` offsets from each point to its children, in the patches' unit.

    Args:
        run: Gives the model's output for float32 patches that are centred and at radius 1.
    """
    centre, radius = unit_sphere(patches, xp)
    unit = xp.cast((patches - centre) / radius, "float32")
    children = xp.reshape(run(unit), [xp.count(unit), -1, ratio, 3])
    return xp.cast(children - unit[:, :, None], "float64") * radius[..., None]
