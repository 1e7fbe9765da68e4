"""Meshes as surfaces: to sample, and to measure distances to."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pointcore.geometry.clouds import farthest_points
from pointcore.io import read
from pointcore.io.blending import blend
from pointcore.io.cloud import PointCloud
from pointcore.io.names import NORMAL, find_all
from pointcore.io.precision import MAP_SIZED
from pointcore.messages.errors import InputError

MESH_SUFFIXES = (".glb", ".obj", ".off", ".ply", ".stl")
MESH_SAMPLES = 16384
# Samples are float32, which every program reads, if its step is below this share of the mesh's size.
NEGLIGIBLE = 1e-6


def as_mesh(cloud: PointCloud, source: object) -> Any:
    """Returns the `trimesh.Trimesh` of a cloud with faces."""
    from trimesh import Trimesh

    mesh = Trimesh(cloud.points, cloud.faces, process=False)
    if cloud.faces is None or not 0 < mesh.area < float("inf"):
        raise InputError(f"{source} has no faces with a finite area.")
    return mesh


def sample_mesh(mesh: Any, count: int, seed: Any = 0) -> PointCloud:
    """Returns points at random over a mesh's area, with their faces' normals."""
    return _with_faces(mesh, count, seed)[0]


def on_surface(cloud: PointCloud, source: object, count: int, oversampling: int = 1) -> PointCloud:
    """Returns points over a mesh's area, with its vertices' attributes and its faces' normals.

    Args:
        oversampling: Above 1, they are the most even of this many times as many random points.
    """
    from trimesh.triangles import points_to_barycentric

    mesh = as_mesh(cloud, source)
    bare, faces = _with_faces(mesh, count * oversampling, 0)
    if oversampling > 1:
        rows = farthest_points(bare.points, count)
        bare, faces = bare.take(rows), faces[rows]
    weights = points_to_barycentric(mesh.triangles[faces], bare.points, method="cross").clip(0, 1)
    normals = find_all(cloud.attributes, NORMAL) or NORMAL
    others = {name: values for name, values in cloud.attributes.items() if name not in normals}
    corners = replace(cloud, attributes=others)
    fine = np.finfo(np.float32).eps * abs(bare.points).max() < NEGLIGIBLE * np.ptp(bare.points, axis=0).max()
    points = bare.points.astype(np.float32) if fine and abs(bare.points).max() < MAP_SIZED else bare.points
    sample = blend(corners, points, mesh.faces[faces], np.nan_to_num(weights, nan=1 / 3))
    sample.attributes |= dict(zip(normals, bare.attributes.values(), strict=True))
    if unused := len(cloud) - len(np.unique(mesh.faces)):
        sample.notes += (f"Left out {unused:,} vertices that are in no face.",)
    return sample


def read_cloud_or_mesh(path: Path, columns: Sequence[str] | None = None) -> PointCloud:
    """A mesh's vertices say little of its surface, so a mesh is sampled."""
    cloud = read(path, columns)
    return cloud if cloud.faces is None else on_surface(cloud, path, MESH_SAMPLES)


def _with_faces(mesh: Any, count: int, seed: Any) -> tuple[PointCloud, np.ndarray]:
    from trimesh.sample import sample_surface

    points, faces = sample_surface(mesh, count, seed=seed)
    return PointCloud(points, dict(zip(NORMAL, mesh.face_normals[faces].T, strict=True))), faces
