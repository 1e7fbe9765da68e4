"""Gives every point of an output file a normal."""

from dataclasses import replace

import numpy as np

from gcnma.upsampling.scan import Scan
from pointcore.geometry.vectors import unit
from pointcore.io.cloud import PointCloud
from pointcore.io.names import NORMAL, find_all


def with_normals(scan: Scan, chunks: list[PointCloud], measured: int) -> list[PointCloud]:
    """Returns the chunks with normals. The first `measured` rows keep their own."""
    points = np.vstack([chunk.points for chunk in chunks])
    known = np.zeros_like(points)
    if has_normals(scan.cloud) and (names := find_all(scan.cloud.attributes, NORMAL)):
        known[:] = np.vstack(
            [np.column_stack([chunk.attributes[name] for name in names]) for chunk in chunks]
        )
        known = unit(np.where(np.isfinite(known).all(axis=1, keepdims=True), known, 0))
    normals = scan.normals(points, known)
    is_own = known.any(axis=1) & (np.arange(len(points)) < measured)
    normals[is_own] = known[is_own]
    parts = np.split(normals, np.cumsum([len(chunk) for chunk in chunks])[:-1])
    return [having_normals(chunk, part) for chunk, part in zip(chunks, parts, strict=True)]


def has_normals(cloud: PointCloud) -> bool:
    return any(
        np.nan_to_num(cloud.attributes[name]).any() for name in find_all(cloud.attributes, NORMAL) or ()
    )


def having_normals(cloud: PointCloud, normals: np.ndarray) -> PointCloud:
    names = find_all(cloud.attributes, NORMAL)
    typed = {
        name: values.astype(cloud.attributes[name].dtype if names else np.float32)
        for name, values in zip(names or NORMAL, normals.T, strict=True)
    }
    return replace(cloud, attributes=cloud.attributes | typed)
