"""Triangle meshes, for training data and for distances to a surface."""

from pathlib import Path
from typing import Any

from pointcore.errors import InputError
from pointcore.io import read, reading
from pointcore.io.cloud import PointCloud

MESH_SUFFIXES = (".obj", ".off", ".ply", ".stl")
MESH_SAMPLES = 16384


def read_mesh(path: Path) -> Any | None:
    """Returns a file's `trimesh.Trimesh`, or None if it is a cloud."""
    import trimesh

    if path.suffix.lower() not in MESH_SUFFIXES:
        return None
    with reading(path):
        mesh = trimesh.load_mesh(path, process=False, skip_materials=True)
        if len(mesh.faces) == 0 and path.suffix.lower() == ".ply":
            return None
        if not 0 < mesh.area < float("inf"):
            raise InputError("it has no faces with a finite area.")
        return mesh


def sample_mesh(mesh: Any, count: int, seed: Any = 0) -> PointCloud:
    """Returns points at random over a mesh's area, with their faces' normals."""
    from trimesh.sample import sample_surface

    points, faces = sample_surface(mesh, count, seed=seed)
    return PointCloud(points, dict(zip(("nx", "ny", "nz"), mesh.face_normals[faces].T, strict=True)))


def read_cloud_or_mesh(path: Path) -> PointCloud:
    """A mesh's vertices say little of its surface, so a mesh is sampled."""
    mesh = read_mesh(path)
    return read(path) if mesh is None else sample_mesh(mesh, MESH_SAMPLES)
