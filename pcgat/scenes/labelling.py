"""Labels every point of a scan, a block of voxels at a time."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pcgat.conventions import NO_LABEL
from pcgat.models.scene_segmenter import SceneSegmenter
from pcgat.scenes.inputs import SceneInputs, in_voxels
from pcgat.scenes.voxels import centred, details, mirrored, voxelise
from pointcore.geometry.cells import equal_cells
from pointcore.geometry.clouds import search_tree
from pointcore.messages.progress import progress_bar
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


def label(model: SceneSegmenter, inputs: SceneInputs, count: int, progress: bool = False) -> ScenePrediction:
    """Labels a cloud of `count` rows."""
    size, columns = model.block_size, in_voxels(inputs.columns, model.voxel_size)
    is_compiled = len(inputs.rows) > WORTH_COMPILING * size or next(uses_of(model)) >= WORTH_COMPILING
    encode, decode = traced(model.encode, True) if is_compiled else model.encode, traced(model.decode, False)
    if is_compiled:  # XLA compiles while the scan is indexed.
        workers().submit(encode, model.example_input()["voxels"])
    voxels = voxelise(columns)
    table, plan = mirrored(voxels.table, size), voxels.table[:, :2]
    cells = list(equal_cells(plan, 1 if len(plan) <= size else int(np.ceil(len(plan) / size / CELL_SHARE))))
    tree = search_tree(table[:, :2])

    numbers, places = np.empty(len(plan), np.min_scalar_type(len(cells))), np.empty(len(plan), np.int32)
    for number, cell in enumerate(cells):
        numbers[cell], places[cell] = number, np.arange(len(cell))
    of_points = numbers[voxels.owners]
    members = np.split(np.argsort(of_points, kind="stable"), np.cumsum(np.bincount(of_points))[:-1])
    labels, confidence = np.full(count, NO_LABEL, np.int32), np.zeros(count, np.float32)

    def run(cell: np.ndarray, rows: np.ndarray) -> int:
        planes = encode(centred(table[_block(tree, cell, size)])[None])
        logits = decode(planes, details(columns, voxels, rows)[None], places[voxels.owners[rows]][None])
        logits = np.ascontiguousarray(logits[0].numpy().T)
        labels[inputs.rows[rows]] = logits.argmax(axis=0)
        confidence[inputs.rows[rows]] = 1 / np.exp(logits - logits.max(axis=0)).sum(axis=0)
        return len(rows)

    with progress_bar("Labelling", len(inputs.rows), "point", progress, unit_scale=True) as bar:
        for done in workers().map(run, cells, members):
            bar.update(done)
    return ScenePrediction(labels, np.array([*model.class_codes, NO_LABEL], np.int32)[labels], confidence)


def _block(tree: KDTree, cell: np.ndarray, size: int) -> np.ndarray:
    """Returns the cell's rows, and then those nearest to its bounding box, so that the margin is even."""
    own = tree.data[cell]
    middle, half = (own.min(axis=0) + own.max(axis=0)) / 2, np.ptp(own, axis=0) / 2
    reach = half.max() + half.min() / 2 + 1
    while len(near := np.array(tree.query_ball_point(middle, reach, np.inf, return_sorted=True))) < size:
        reach *= 1.5
    near = near[~np.isin(near, cell)]
    outside = (abs(tree.data[near] - middle) - half).max(axis=1)
    return np.concatenate([cell, near[np.argsort(outside, kind="stable")[: size - len(cell)]]])
