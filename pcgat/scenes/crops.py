"""A labelled scan, sorted so that a piece of it can be cut out and thinned in time with the piece's size."""

from dataclasses import dataclass

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.scenes.classes import SceneClass
from pcgat.scenes.inputs import in_voxels
from pcgat.scenes.labelled import LabelledScan
from pcgat.scenes.voxels import TERRAIN_CELLS, occupied_cells
from pointcore.geometry.arrays import NUMPY
from pointcore.geometry.clouds import search_tree
from pointcore.io import classes as las

CELL = TERRAIN_CELLS[0]
# So many cells reach as far as the widest top-hat does.
CONTEXT_CELLS = 1500
# Building points in touching squares of this many voxels are one building.
BUILDING_SQUARE = 2


@dataclass
class Crop:
    """A piece of a scan, which augmentation may change in place.

    Attributes:
        columns: x, y and z in voxels, from the middle of the piece, and then the attributes.
        labels: Each point's class, or −1.
        is_vague: It may also be of any class that its scan lacks.
        is_scored: Its label counts in this split.
        buildings: The number of the building that it is part of, or −1.
    """

    columns: list[np.ndarray]
    labels: np.ndarray
    is_vague: np.ndarray
    is_scored: np.ndarray
    buildings: np.ndarray

    def take(self, rows: np.ndarray) -> "Crop":
        others = (self.labels, self.is_vague, self.is_scored, self.buildings)
        return Crop([column[rows] for column in self.columns], *(values[rows] for values in others))


class CropSource:
    """One scan's points, cell by cell of the map, and in a random order within each.

    Attributes:
        points: All of them. Those that are scored are the validation points.
        lacks: Which classes it has no point of. Its producer may have left those unclassified.
        density: Points to a square voxel.
    """

    def __init__(self, scan: LabelledScan, classes: list[SceneClass], voxel_size: float) -> None:
        columns = in_voxels(scan.inputs.columns, voxel_size)
        x, y, z = columns[:3] = [axis - np.floor(axis.min()) for axis in columns[:3]]
        labels = scan.labels(classes)
        self.lacks = ~np.isin(np.arange(len(classes)), labels)
        is_vague = scan.is_las & (scan.codes == las.UNCLASSIFIED)
        buildings = _buildings(x, y, scan.is_las & (scan.codes == las.BUILDING))
        count, cells = NUMPY.groups(x // CELL * (y.max() // CELL + 1) + y // CELL)
        order = np.lexsort([np.random.default_rng(0).random(len(x)), cells])
        whole = Crop(columns, labels, is_vague, scan.is_held_out(voxel_size), buildings)
        self.points, self.sizes = whole.take(order), np.bincount(cells)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.lowest = np.lexsort([z[order], cells[order]])[self.starts]
        owners = occupied_cells(columns[:3], 1)[1]
        self.voxels = np.bincount(cells, 1 / np.bincount(owners)[owners])
        self.tree = search_tree(
            np.column_stack([axis[self.starts] // CELL + 0.5 for axis in self.points.columns[:2]]) * CELL
        )
        self.density = len(x) / count / CELL**2

    def crop(self, row: int, share: float, voxels: float, validating: bool, rng: np.random.Generator) -> Crop:
        """Returns that share of the points around one, enough for so many voxels, and the terrain beyond."""
        middle = [axis[row] for axis in self.points.columns[:3]]
        cells = self.tree.query(middle[:2], range(1, min(CONTEXT_CELLS, self.tree.n) + 1))[1]
        left = self.voxels[cells] * (1 - (1 - share) ** (self.sizes[cells] / self.voxels[cells]))
        near, far = np.split(cells, [np.searchsorted(np.cumsum(left), voxels) + 1])
        counts = rng.binomial(self.sizes[near], share)
        turns = np.arange(counts.sum()) + np.repeat(rng.integers(1 << 30, size=len(near)), counts)
        rows = np.repeat(self.starts[near], counts) + turns % np.repeat(self.sizes[near], counts)
        crop = self.points.take(np.concatenate([rows, self.lowest[far], [row]]))
        crop.columns[:3] = [axis - origin for axis, origin in zip(crop.columns[:3], middle, strict=True)]
        crop.is_scored = (crop.is_scored == validating) & (crop.labels != NO_LABEL)
        return crop


def _buildings(x: np.ndarray, y: np.ndarray, is_building: np.ndarray) -> np.ndarray:
    numbers = np.full(len(x), -1, np.int32)
    if is_building.any():
        squares = x[is_building] // BUILDING_SQUARE + 1j * (y[is_building] // BUILDING_SQUARE)
        distinct, places = np.unique(squares, return_inverse=True)
        plan = np.column_stack([distinct.real, distinct.imag])
        distances, around = NUMPY.nearest(plan, plan, 9)
        numbers[is_building] = NUMPY.components(np.where(distances < 1.5, around, around[:, :1]))[places]
    return numbers
