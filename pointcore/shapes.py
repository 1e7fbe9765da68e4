"""Generated meshes, so that training needs no download."""

from collections.abc import Callable
from typing import Any

import numpy as np
from trimesh import Trimesh, creation


def _blob(rng: np.random.Generator) -> Trimesh:
    sphere = creation.icosphere(4)
    waves = np.sin(sphere.vertices @ rng.normal(0, 2.5, (3, 6)) + rng.uniform(0, 2 * np.pi, 6))
    return Trimesh(sphere.vertices * np.exp(0.12 * waves.sum(axis=1, keepdims=True)), sphere.faces)


def _sheet(rng: np.random.Generator) -> Trimesh:
    """An open surface, with borders and a crease."""
    flat = creation.box()
    flat.update_faces(flat.face_normals[:, 2] > 0.5)
    flat = flat.subdivide_to_size(0.04)
    ground = flat.vertices[:, :2]
    height = 0.05 * np.sin(ground @ rng.normal(0, 6, (2, 3))).sum(axis=1) + abs(
        ground @ rng.normal(0, 0.5, 2)
    )
    return Trimesh(np.column_stack([ground, height]), flat.faces)


KINDS: dict[str, Callable[[np.random.Generator], Any]] = {
    "blob": _blob,
    "box": lambda rng: creation.box(rng.uniform(0.2, 1, 3)),
    "cone": lambda rng: creation.cone(1, rng.uniform(0.8, 3), sections=64),
    "cylinder": lambda rng: creation.cylinder(1, rng.uniform(0.5, 6), sections=64),
    "sheet": _sheet,
    "torus": lambda rng: creation.torus(1, rng.uniform(0.1, 0.5), 96, 48),
    "tube": lambda rng: creation.annulus(rng.uniform(0.4, 0.85), 1, rng.uniform(0.3, 3), sections=64),
}


def generate(number: int) -> Trimesh:
    """Returns the same mesh for the same number. The kinds take turns, each time in new proportions."""
    rng = np.random.default_rng(number)
    mesh = list(KINDS.values())[number % len(KINDS)](rng)
    return mesh.apply_scale(rng.uniform(0.7, 1.3, 3))
