"""Generated meshes, so that training needs no download."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from trimesh import Trimesh, convex, creation, util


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


def _frame(rng: np.random.Generator) -> Any:
    """Thin rods, round or flat-sided, from corner to corner."""
    corners = rng.uniform(-1, 1, (rng.integers(5, 14), 3))
    rods = [
        creation.cylinder(0.01 * 8 ** rng.random(), segment=ends, sections=rng.choice([4, 24]))
        for ends in pairwise(corners)
    ]
    return util.concatenate(rods)


def _prism(rng: np.random.Generator) -> Trimesh:
    """An extruded star, with sharp edges at many angles."""
    count = rng.integers(5, 16)
    angles = (np.arange(count) + rng.uniform(0, 0.8, count)) * 2 * np.pi / count
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.45, 1, (count, 1))
    fan = np.array([(count, corner, (corner + 1) % count) for corner in range(count)])
    return creation.extrude_triangulation(np.vstack([outline, [0, 0]]), fan, 0.06 * 25 ** rng.random())


def _shelves(rng: np.random.Generator) -> Any:
    """Thin boards, some closer together than a sparse sample's points."""
    thicknesses, gaps = 0.01 * 10 ** rng.random((2, rng.integers(2, 4)))
    heights = np.cumsum(thicknesses + 3 * gaps) - thicknesses / 2
    boards = [
        creation.box([*rng.uniform(0.4, 1.4, 2), thickness]).apply_translation([0, 0, height])
        for thickness, height in zip(thicknesses, heights, strict=True)
    ]
    return util.concatenate(boards)


def _spindle(rng: np.random.Generator) -> Trimesh:
    """A part from a lathe: steps, grooves and chamfers."""
    steps = rng.integers(3, 8)
    radii = np.repeat(rng.uniform(0.1, 0.7, steps), 2)
    rises = np.column_stack([rng.choice([0, 0, 0.1], steps), rng.uniform(0.05, 0.5, steps)])
    heights = np.cumsum(rises)
    return creation.revolve(
        [(0, heights[0]), *zip(radii, heights, strict=True), (0, heights[-1])], sections=64
    )


KINDS: dict[str, Callable[[np.random.Generator], Any]] = {
    "blob": _blob,
    "box": lambda rng: creation.box(rng.uniform(0.2, 1, 3)),
    "cone": lambda rng: creation.cone(1, rng.uniform(0.8, 3), sections=64),
    "cylinder": lambda rng: creation.cylinder(1, rng.uniform(0.5, 6), sections=64),
    "frame": _frame,
    "polyhedron": lambda rng: convex.convex_hull(rng.normal(size=(rng.integers(6, 30), 3))),
    "prism": _prism,
    "sheet": _sheet,
    "shelves": _shelves,
    "spindle": _spindle,
    "torus": lambda rng: creation.torus(1, rng.uniform(0.1, 0.5), 96, 48),
    "tube": lambda rng: creation.annulus(rng.uniform(0.4, 0.85), 1, rng.uniform(0.3, 3), sections=64),
}


def generate(number: int) -> Trimesh:
    """Returns the same mesh for the same number. The kinds take turns, each time in new proportions."""
    rng = np.random.default_rng(number)
    mesh = list(KINDS.values())[number % len(KINDS)](rng)
    return mesh.apply_scale(rng.uniform(0.7, 1.3, 3))
