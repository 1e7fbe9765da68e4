"""Triangle meshes, for training data and for distances to a surface."""

from pathlib import Path
from typing import Any

from pointcore.errors import InputError
from pointcore.io import reading

MESH_SUFFIXES = (".obj", ".off", ".ply", ".stl")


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
