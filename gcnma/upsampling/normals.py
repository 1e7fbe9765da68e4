"""Gives every point of an output file a normal."""

from dataclasses import replace

import numpy as np

from gcnma.upsampling.scan import Scan
from pointcore.geometry.vectors import unit
from pointcore.io.cloud import PointCloud
from pointcore.io.names import NORMAL, find_all


def with_normals(
    scan: Scan, cloud: PointCloud, chunks: list[PointCloud], measured: int
) -> tuple[PointCloud, list[PointCloud]]:
    """Returns the cloud and the output's chunks with normals. The first `measured` rows keep their own."""
    names, known = find_all(cloud.attributes, NORMAL), None
    points = np.vstack([chunk.points for chunk in chunks])
    if names and any(np.nan_to_num(cloud.attributes[name]).any() for name in names):
        known = np.vstack([np.column_stack([chunk.attributes[name] for name in names]) for chunk in chunks])
        known = unit(np.where(np.isfinite(known).all(axis=1, keepdims=True), known, 0).astype(np.float64))
    normals = scan.normals(points, known)
    if known is not None:
        is_own = known.any(axis=1) & (np.arange(len(points)) < measured)
        normals[is_own] = known[is_own]

    def having(chunk: PointCloud, values: np.ndarray) -> PointCloud:
        columns = zip(names or NORMAL, values.T, strict=True)
        typed = {
            name: each.astype(cloud.attributes[name].dtype if names else np.float32) for name, each in columns
        }
        return replace(chunk, attributes=chunk.attributes | typed)

    parts = np.split(normals, np.cumsum([len(chunk) for chunk in chunks])[:-1])
    return having(cloud, np.resize(normals, cloud.points.shape)), list(map(having, chunks, parts))
