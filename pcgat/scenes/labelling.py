"""Labels every point of a scan, a block of voxels at a time."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pcgat.conventions import NO_LABEL
from pcgat.models.scene_segmenter import SceneSegmenter
from pcgat.scenes.inputs import SceneInputs, in_voxels
from pcgat.scenes.voxels import Voxels, centred, details, mirrored, voxelise
from pointcore.geometry.cells import equal_cells
from pointcore.geometry.clouds import search_tree
from pointcore.messages.progress import Advance, counting_points
from pointcore.models.inference import traced, uses_of, workers

# The share of a block that it labels. The rest is the margin around that cell.
CELL_SHARE = 0.6
# Fewer blocks than this are done before XLA would have compiled the model.
WORTH_COMPILING = 20


@dataclass(frozen=True)
class ScenePrediction:
    """A class for each point. A row that is not finite, no return, withheld or noise has none.

    Attributes:
        labels: `(N,)` indices into the model's `class_names`, or −1.
        codes: `(N,)` those classes' codes, such as 2 for ground, or −1.
        confidence: `(N,)` the probability of that class, or 0.
    """

    labels: np.ndarray
    codes: np.ndarray
    confidence: np.ndarray

    @classmethod
    def blank(cls, count: int) -> "ScenePrediction":
        return cls(
            np.full(count, NO_LABEL, np.int32),
            np.full(count, NO_LABEL, np.int32),
            np.zeros(count, np.float32),
        )


class Labeller:
    """A model, ready for scans of about so many points in all."""

    def __init__(self, model: SceneSegmenter, expected: int) -> None:
        self.model, self.encode, self.decode = model, model.encode, traced(model.decode, False)
        if expected > WORTH_COMPILING * model.block_size:
            self.encode = traced(model.encode, True)
            workers().submit(
                self.encode, model.example_input()["voxels"]
            )  # XLA compiles while a scan is read.

    def label(
        self, inputs: SceneInputs, is_wanted: np.ndarray, advance: Advance = lambda _: None
    ) -> ScenePrediction:
        """Labels the wanted rows of a cloud. The others only shape the scene."""
        size, columns = self.model.block_size, in_voxels(inputs.columns, self.model.voxel_size)
        voxels, wanted = voxelise(columns), np.flatnonzero(is_wanted[inputs.rows])
        table = mirrored(voxels.table, size)
        tree = search_tree(table[:, :2])
        prediction = ScenePrediction.blank(len(is_wanted))
        codes, places = np.array(self.model.class_codes), np.empty(len(table), np.int32)

        def run(cell: np.ndarray, rows: np.ndarray) -> None:
            advance(0)  # It raises if the work is no longer wanted.
            places[cell] = np.arange(len(cell))
            planes = self.encode(centred(table[_block(tree, cell, size)])[None])
            logits = self.decode(
                planes, details(columns, voxels, rows)[None], places[voxels.owners[rows]][None]
            )
            logits, own = np.ascontiguousarray(logits[0].numpy().T), inputs.rows[rows]
            prediction.labels[own] = labels = logits.argmax(axis=0)
            prediction.codes[own] = codes[labels]
            prediction.confidence[own] = 1 / np.exp(logits - logits.max(axis=0)).sum(axis=0)
            advance(len(rows) / len(wanted))

        if len(wanted):
            for _ in workers().map(run, *_cells(voxels, wanted, size)):
                pass
        return prediction


def label(model: SceneSegmenter, inputs: SceneInputs, count: int, progress: bool = False) -> ScenePrediction:
    """Labels all of a cloud of `count` rows. A model that is much used is compiled."""
    labeller = Labeller(model, count + next(uses_of(model)) * model.block_size)
    with counting_points("Labelling", count, progress) as advance:
        return labeller.label(inputs, np.ones(count, bool), advance)


def _cells(voxels: Voxels, rows: np.ndarray, size: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Cuts the voxels of some points into cells. Returns each cell's voxels, and its points."""
    owners = voxels.owners[rows]
    own = np.flatnonzero(np.bincount(owners))
    count = 1 if len(voxels.table) <= size else int(np.ceil(len(own) / size / CELL_SHARE))
    cells = [own[cell] for cell in equal_cells(voxels.table[own, :2], count)]
    numbers = np.empty(len(voxels.table), np.min_scalar_type(count))
    for number, cell in enumerate(cells):
        numbers[cell] = number
    numbers = numbers[owners]
    return cells, np.split(rows[np.argsort(numbers, kind="stable")], np.cumsum(np.bincount(numbers))[:-1])


def _block(tree: KDTree, cell: np.ndarray, size: int) -> np.ndarray:
    """Returns the cell's rows, and then those nearest to its bounding box, so that the margin is even."""
    low, high = np.quantile(tree.data[cell], [0.01, 0.99], axis=0)  # A stray does not stretch the box.
    middle, half = (low + high) / 2, (high - low) / 2
    reach = half.max() + half.min() / 2 + 1
    while len(near := np.array(tree.query_ball_point(middle, reach, np.inf, return_sorted=True))) < size:
        reach *= 1.5
    near = near[~np.isin(near, cell)]
    outside = (abs(tree.data[near] - middle) - half).max(axis=1)
    return np.concatenate([cell, near[np.argsort(outside, kind="stable")[: size - len(cell)]]])
