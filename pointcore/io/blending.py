"""Attributes for new points, from the points around them."""

from dataclasses import replace

import numpy as np

from pointcore.geometry.vectors import unit
from pointcore.io.cloud import PointCloud, is_text
from pointcore.io.names import COLOUR, NORMAL, find, find_all, meaning

# Any other attribute may be a code, whose average would mean nothing.
CONTINUOUS = {
    *COLOUR,
    "alpha",
    "nir",
    "rf",
    "gf",
    "bf",
    "intensity",
    "reflectance",
    "reflectivity",
    "amplitude",
}
# E57's flags for a row whose value means nothing, by the attribute that they apply to.
INVALID_FLAGS = {**dict.fromkeys(COLOUR, "isColorInvalid"), "intensity": "isIntensityInvalid"}
# Normals farther apart than this cosine lie on two sides of an edge.
SAME_SIDE = 0.7


def blend(source: PointCloud, points: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> PointCloud:
    """Averages colours, intensities and normals, and copies all else from the heaviest neighbour.

    A no-data value, or one flagged invalid, is never averaged. A point gets one only if all its neighbours
    have one.

    Args:
        points: `(N, 3)`.
        rows, weights: `(N, k)`: each point's neighbours in `source`, and what each counts for.
    """
    dense = replace(source.take(rows[np.arange(len(rows)), weights.argmax(axis=1)]), points=points)
    for name, values in source.attributes.items():
        if meaning(name) in CONTINUOUS and values.dtype.kind in "iuf":
            mean = _mean(_measured(source, name, rows), weights)
            mean = mean if values.dtype.kind == "f" else np.rint(mean)
            np.copyto(dense.attributes[name], mean, "unsafe", np.isfinite(mean))
            if flag := _invalid_flag(source, name):
                dense.attributes[flag][np.isfinite(mean)] = 0
    if names := find_all(source.attributes, NORMAL):
        around = np.stack([_measured(source, name, rows) for name in names], axis=-1)
        normals = _normals(around, weights, source.points, rows)
        for name, values in zip(names, normals.T, strict=True):
            dense.attributes[name] = values.astype(np.result_type(source.attributes[name], np.float32))
    return dense


def _measured(source: PointCloud, name: str, rows: np.ndarray) -> np.ndarray:
    """Returns an attribute at those rows, with NaN where it has no measurement."""
    values = source.attributes[name][rows]
    measured = values.astype(np.float64)
    if name in source.no_data:
        measured[values == source.no_data[name]] = np.nan
    if flag := _invalid_flag(source, name):
        measured[source.attributes[flag][rows] != 0] = np.nan
    return measured


def _invalid_flag(source: PointCloud, name: str) -> str | None:
    flag = INVALID_FLAGS.get(meaning(name))
    return flag and find((each for each, values in source.attributes.items() if not is_text(values)), flag)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    known = np.isfinite(values)
    weights = weights * known
    with np.errstate(invalid="ignore"):
        return np.einsum("nk,nk->n", np.where(known, values, 0), weights) / weights.sum(axis=1)


def _normals(around: np.ndarray, weights: np.ndarray, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Keeps to the heaviest normal's side. Where no neighbour has one, fits a plane to them."""
    around = unit(np.nan_to_num(around, posinf=0, neginf=0))
    weights = (weights + 1e-12) * around.any(axis=-1)
    cosines = np.einsum("nkc,nc->nk", around, around[np.arange(len(rows)), weights.argmax(axis=1)])
    normals = unit(np.einsum("nkc,nk->nc", around, weights * np.sign(cosines) * (abs(cosines) > SAME_SIDE)))
    missing = ~normals.any(axis=1)
    neighbours = points[rows[missing]]
    normals[missing] = np.linalg.svd(neighbours - neighbours.mean(axis=1, keepdims=True))[2][:, -1]
    return normals
