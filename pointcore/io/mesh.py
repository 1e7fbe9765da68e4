"""Meshes as surfaces: to sample, and to measure distances to."""

from pathlib import Path
from typing import Any

import numpy as np

from pointcore.clouds import farthest_points
from pointcore.errors import InputError
from pointcore.io import read
from pointcore.io.blending import blend
from pointcore.io.cloud import PointCloud
from pointcore.io.names import NORMAL, find_all

MESH_SUFFIXES = (".obj", ".off", ".ply", ".stl")
MESH_SAMPLES = 16384


def as_mesh(cloud: PointCloud, source: object) -> Any:
    """Returns the `trimesh.Trimesh` of a cloud with faces."""
    from trimesh import Trimesh

    mesh = Trimesh(cloud.points, cloud.faces, process=False)
    if cloud.faces is None or not 0 < mesh.area < float("inf"):
        raise InputError(f"{source} has no faces with a finite area.")
    return mesh


def sample_mesh(mesh: Any, count: int, seed: Any = 0) -> PointCloud:
    """Returns points at random over a mesh's area, with their faces' normals."""
    from trimesh.sample import sample_surface

    points, faces = sample_surface(mesh, count, seed=seed)
    return PointCloud(points, dict(zip(NORMAL, mesh.face_normals[faces].T, strict=True)))


def on_surface(cloud: PointCloud, source: object, count: int, oversampling: int = 1) -> PointCloud:
    """Returns points over a mesh's area, with its vertices' attributes and its faces' normals.

    Args:
        oversampling: Above 1, they are the most even of this many times as many random points.
    """
    from trimesh.sample import sample_surface
    from trimesh.triangles import points_to_barycentric

    mesh = as_mesh(cloud, source)
    points, faces = sample_surface(mesh, count * oversampling, seed=0)
    if oversampling > 1:
        rows = farthest_points(points, count)
        points, faces = points[rows], faces[rows]
    weights = points_to_barycentric(mesh.triangles[faces], points, method="cross").clip(0, 1)
    sample = blend(cloud, points, mesh.faces[faces], np.nan_to_num(weights, nan=1 / 3))
    normals = find_all(cloud.attributes, NORMAL) or NORMAL
    sample.attributes |= dict(zip(normals, mesh.face_normals[faces].T, strict=True))
    return sample


def read_cloud_or_mesh(path: Path) -> PointCloud:
    """A mesh's vertices say little of its surface, so a mesh is sampled."""
    cloud = read(path)
    return cloud if cloud.faces is None else on_surface(cloud, path, MESH_SAMPLES)
