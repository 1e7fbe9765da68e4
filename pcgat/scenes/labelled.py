"""Reads labelled scans, and says which of their areas are for validation."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.data.labels import label_column, whole_labels
from pcgat.scenes.classes import SceneClass, labels_by_code
from pcgat.scenes.inputs import SceneInputs, scene_inputs
from pcgat.settings import IgnoreSettings
from pointcore import io
from pointcore.data.batches import held_out
from pointcore.geometry.arrays import NUMPY
from pointcore.io import classes as las
from pointcore.messages.errors import InputError

# Validation takes every eighth square, in a random order. A square is this many voxels wide,
VALIDATION_STRIDE, SQUARE = 8, 32
# unless fewer than this many would then span the scan.
FEWEST_ACROSS = 5


@dataclass
class LabelledScan:
    """A scan with its true classes.

    Attributes:
        codes: Of each of its input rows, or −1 for one that has no label.
        is_las: The codes mean what LAS says.
    """

    inputs: SceneInputs
    codes: np.ndarray
    is_las: bool

    @classmethod
    def read(cls, path: Path, attributes: Sequence[str], settings: IgnoreSettings) -> "LabelledScan":
        cloud = io.read(path)
        is_las, column = las.is_from_las(cloud), label_column(cloud, path)
        if settings.drop:
            cloud = cloud.take(np.flatnonzero(~np.isin(cloud.attributes[column], settings.drop)))
        inputs = scene_inputs(cloud, attributes, str(path))
        inputs.rows, codes = (
            np.arange(len(inputs.rows)),
            whole_labels(cloud.attributes[column][inputs.rows], path),
        )
        ignored = [*_ignored_in(path, settings.ignore), *[las.NEVER_CLASSIFIED] * is_las]
        return cls(inputs, np.where(np.isin(codes, ignored) | (codes < 0), NO_LABEL, codes), is_las)

    def labels(self, classes: Sequence[SceneClass]) -> np.ndarray:
        """Returns each point's class, or −1 if its code is in none."""
        numbers = labels_by_code(classes)
        present, places = np.unique(self.codes, return_inverse=True)
        return np.array([numbers.get(code, NO_LABEL) for code in present], np.int16)[places]

    def is_held_out(self, voxel_size: float) -> np.ndarray:
        """Marks whole squares of the map, among those that hold a label."""
        x, y = (axis - axis.min() for axis in self.inputs.columns[:2])
        has_label = self.codes != NO_LABEL
        if not has_label.any():
            return has_label
        widest = max(np.ptp(x[has_label]), np.ptp(y[has_label]), voxel_size)
        side = min(SQUARE * voxel_size, widest / FEWEST_ACROSS)
        count, squares = NUMPY.groups((x // side * (y.max() // side + 1) + y // side)[has_label])
        has_label[has_label] = held_out(
            np.random.default_rng(0).permutation(count)[squares], VALIDATION_STRIDE
        )
        return has_label


def _ignored_in(path: Path, ignore: Sequence[str]) -> list[int]:
    codes = []
    for text in ignore:
        files, _, code = text.rpartition(":")
        if not code.isdecimal():
            raise InputError(f"`ignore` has {text!r}, which is neither a code nor FILES:CODE.")
        codes += [int(code)] * fnmatch.fnmatch(path.name, files or "*")
    return codes
