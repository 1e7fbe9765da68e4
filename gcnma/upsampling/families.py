"""Each point's descendants after any number of passes, in an order whose every prefix is spread out."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import KDTree

from gcnma.upsampling.network import Network
from pointcore.scans import search_tree

# A later pass needs the children of this many neighbours around the points that it works on.
HALO = 32


def families(
    network: Network,
    tree: KDTree,
    parents: np.ndarray,
    anchored: Sequence[bool],
    advance: Callable[[float], object],
) -> np.ndarray:
    """Returns `(parents, ratio ** passes + 1, 3)` points. The first is the one that a parent stands in for.

    The last is a spare between two of the others, so that a few extra points cost no further pass.

    Args:
        tree: Of the whole cloud.
        anchored: For each pass, whether the points that it starts from stay among its new ones.
    """
    ratio, rows, passes = network.ratio, parents, len(anchored)
    work = sum(ratio**done for done in range(passes))

    def advance_by(weight: float, share: float) -> None:
        advance(weight * share)

    for done in range(passes):
        is_last = done == passes - 1
        halo = rows[:0] if is_last else tree.query(tree.data[rows], min(HALO, tree.n), workers=-1)[1]
        wanted = np.union1d(halo, rows)
        new = network.children(
            tree, wanted, anchored[done], functools.partial(advance_by, ratio**done / work)
        )
        points = _spread_out(new, tree.data[wanted]).reshape(-1, 3)
        rows = (np.searchsorted(wanted, rows)[:, None] * ratio + np.arange(ratio)).ravel()
        tree = tree if is_last else search_tree(points)
    # Reversing a descendant's digits puts one of each branch before the second of any.
    order = np.arange(ratio**passes).reshape([ratio] * passes).T.ravel()
    family = points[rows].reshape(len(parents), -1, 3)
    return np.concatenate([family[:, order], family[:, :2].mean(axis=1, keepdims=True)], axis=1)


def _spread_out(siblings: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Puts each point's children in farthest-point order, from the one nearest to it."""

    def squared_distances(origins: np.ndarray) -> np.ndarray:
        offsets = siblings - origins[:, None]
        return np.einsum("nrc,nrc->nr", offsets, offsets)

    everyone, ordered = np.arange(len(siblings)), np.empty_like(siblings)
    pick, gaps = squared_distances(parents).argmin(axis=1), np.full(siblings.shape[:2], np.inf)
    for turn in range(siblings.shape[1]):
        ordered[:, turn] = siblings[everyone, pick]
        gaps = np.minimum(gaps, squared_distances(ordered[:, turn]))
        gaps[everyone, pick] = -1
        pick = gaps.argmax(axis=1)
    return ordered
