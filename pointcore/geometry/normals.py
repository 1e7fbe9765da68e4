"""Unit normals, of either sign, for a whole cloud."""

import functools

import numpy as np
from scipy.spatial import KDTree

from pointcore.geometry.clouds import in_blocks, search_tree
from pointcore.geometry.vectors import dot, principal_axes, unit

NEIGHBOURS = 16
# Points form a line, which has no normal, if their second variance is under this share of the first.
LINE = 0.05
# A neighbour's weight falls with its distance, and with that off the plane, in radii of the neighbourhood.
NEAR, OFF_PLANE = 0.6, 0.2
ROUNDS = 2


def fit_normals(tree: KDTree) -> np.ndarray:
    """Where the nearest points form a line, as on a scan line, it tries a quarter of the cloud."""
    normals, left, among = np.empty((tree.n, 3)), np.arange(tree.n), tree
    while len(left):
        normals[left], is_line = in_blocks(functools.partial(_fitted, tree=among), tree.data[left])
        left = left[is_line & (among.n >= 4 * NEIGHBOURS)]
        if len(left):
            among = search_tree(among.data[among.indices[::4]])
    return normals


def _fitted(points: np.ndarray, tree: KDTree) -> tuple[np.ndarray, np.ndarray]:
    """Fits a plane, then a paraboloid. Neighbours that lie off it, as past an edge, count for less."""
    distances, rows = tree.query(points, min(NEIGHBOURS, tree.n), workers=-1)
    offsets = (tree.data[rows] - points[:, None]) / np.maximum(distances[:, -1, None, None], 1e-300)
    near = np.exp(-dot(offsets, offsets) / NEAR**2)
    variances, axes = principal_axes(offsets)
    is_line, weights = variances[:, 1] < LINE * variances[:, 2], near
    for _ in range(ROUNDS):
        axes = principal_axes(offsets, weights)[1]
        weights = near / (1 + (dot(offsets, axes[:, None, 0]) / OFF_PLANE) ** 2) ** 2
    height, u, v = (offsets @ axes.swapaxes(1, 2)).transpose(2, 0, 1)
    terms = np.stack([u, v, np.ones_like(u), u * u, u * v, v * v], axis=1)
    weighted = terms * weights[:, None]
    ridge = np.diag([1e-6, 1e-6, 1e-6, 1e-3, 1e-3, 1e-3])
    slopes = np.linalg.solve(weighted @ terms.swapaxes(1, 2) + ridge, weighted @ height[..., None])[:, :2]
    return unit(axes[:, 0] - (slopes * axes[:, 1:]).sum(axis=1)), is_line
