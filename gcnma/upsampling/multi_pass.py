"""Upsampling in several passes, each on the new points of the last."""

from dataclasses import dataclass

import numpy as np

from gcnma.upsampling.network import Network
from pointcore.geometry.clouds import search_tree
from pointcore.geometry.scans import Graph
from pointcore.geometry.vectors import dot
from pointcore.messages.progress import Advance, weighted

# A later pass needs the children of this many neighbours around the points that it works on.
HALO = 32


@dataclass(frozen=True)
class Plan:
    """How to get enough new points.

    Attributes:
        passes: Times that the network runs.
        keep_input: The first pass leaves each input point in place, and fills in around it.
        keep_between: Each later pass does the same with the points of the last.
    """

    passes: int
    keep_input: bool
    keep_between: bool

    @classmethod
    def for_ratio(cls, model_ratio: int, ratio: float, most: int, keep_input: bool) -> "Plan":
        """Plans for `ratio` points for each input point on average, and `most` for any one."""
        passes = 1
        while model_ratio**passes < max(ratio, most - 1):  # `multi_pass` gives one spare point.
            passes += 1
        # If only some of the last pass's points are used, they are more even when the earlier ones stay in
        # place. If all are used, they are more even when every point may move.
        return cls(passes, keep_input, keep_input or most < model_ratio**passes)


def multi_pass(
    network: Network, graph: Graph, parents: np.ndarray, plan: Plan, advance: Advance
) -> np.ndarray:
    """Returns `(parents, ratio ** passes + 1, 3)` new points, in an order whose every start is spread out.

    Row 0 is the new point nearest to its input point. It is left out when the input is kept. The last row
    is a spare between two of the others, so that a few extra points cost no further pass.

    Args:
        graph: Of the whole cloud.
        parents: The rows of it to upsample.
        advance: Receives each share of the work as it is done.
    """
    ratio, rows, passes, tree = network.ratio, parents, plan.passes, graph.tree
    work = sum(ratio**done for done in range(passes))

    for done in range(passes):
        is_last = done == passes - 1
        halo = None if is_last else tree.query(tree.data[rows], min(HALO, tree.n), workers=-1)[1]
        wanted = np.sort(rows) if halo is None else np.union1d(halo, rows)
        anchored = plan.keep_between if done else plan.keep_input
        new = network.children(
            tree, wanted, anchored, weighted(advance, ratio**done / work), None if done else graph.neighbours
        )
        points = _spread_out(new, tree.data[wanted]).reshape(-1, 3)
        rows = (np.searchsorted(wanted, rows)[:, None] * ratio + np.arange(ratio)).ravel()
        tree = tree if is_last else search_tree(points)
    # Takes one point from each child of the first pass before a second from any, and so on down.
    order = np.arange(ratio**passes).reshape([ratio] * passes).T.ravel()
    descendants = points[rows].reshape(len(parents), -1, 3)
    return np.concatenate([descendants[:, order], descendants[:, :2].mean(axis=1, keepdims=True)], axis=1)


def _spread_out(siblings: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Puts each point's children in farthest-point order, from the one nearest to it."""

    def squared_distances(origins: np.ndarray) -> np.ndarray:
        offsets = siblings - origins[:, None]
        return dot(offsets, offsets)

    everyone, ordered = np.arange(len(siblings)), np.empty_like(siblings)
    pick, gaps = squared_distances(parents).argmin(axis=1), np.full(siblings.shape[:2], np.inf)
    for turn in range(siblings.shape[1]):
        ordered[:, turn] = siblings[everyone, pick]
        gaps = np.minimum(gaps, squared_distances(ordered[:, turn]))
        gaps[everyone, pick] = -1
        pick = gaps.argmax(axis=1)
    return ordered
