"""Thins a cloud to a least distance between points."""

import numpy as np

from pointcore.geometry.clouds import search_tree


def thinned_rows(points: np.ndarray, radius: float, order: np.ndarray) -> np.ndarray:
    """Returns rows that are over `radius` apart, with every other point near one. Those early in `order` win.

    Args:
        order: All the rows. Each round settles many at once only if neighbours come in no pattern.
    """
    # One point to a small voxel first, or a dense cloud would have too many close pairs.
    voxels = ((points[order] - points.min(axis=0, initial=np.inf)) * (3 / radius)).astype(np.int64)
    keys = voxels @ np.array([0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F, 0x165667B19E3779F9])
    order = order[np.sort(np.unique(keys, return_index=True)[1])]
    early, late = search_tree(points[order]).query_pairs(radius, output_type="ndarray").T
    is_kept = np.ones(len(order), bool)
    while len(early):
        must_wait = np.zeros(len(order), bool)
        must_wait[late] = True
        is_kept[late[~must_wait[early]]] = False
        is_open = is_kept[early] & is_kept[late]
        early, late = early[is_open], late[is_open]
    return np.sort(order[is_kept])
