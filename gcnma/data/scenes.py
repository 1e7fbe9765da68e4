"""Streets, fields and rooms built from meshes, in metres with z up, for simulated sensors to look at."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh import Trimesh, creation, util

from pointcore.geometry import shapes
from pointcore.geometry.clouds import normalised
from pointcore.geometry.vectors import unit

REACH, GROUND_CELLS = 70, 110
# Nothing stands this near the origin, so that a sensor can.
CLEARING = 3


def build_scene(meshes: Sequence[Trimesh], rng: np.random.Generator) -> Any:
    """Returns ground that is at height 0 at the origin, with buildings, plants and the meshes on it."""
    height = _terrain(rng)
    things = [*meshes, *(shapes.generate(int(number)) for number in rng.integers(10_000, size=4))]
    makers: dict[Callable[[], Trimesh], tuple[Any, float]] = {  # Each with its count and greatest distance.
        lambda: _box(rng.uniform([5, 5, 3], [25, 15, 15])): (rng.integers(14), 60),
        lambda: _house(rng): (rng.integers(10), 50),
        lambda: _box(rng.uniform([3, 0.05, 0.5], [20, 0.4, 3])): (rng.integers(8), 30),
        lambda: _box(rng.uniform([5, 1, 0.05], [30, 6, 0.3])): (rng.integers(8), 25),
        lambda: _car(rng): (rng.integers(25), 35),
        lambda: _pole(rng.uniform(0.03, 0.3), rng.uniform(1, 9)): (rng.integers(30), 35),
        lambda: _tree(rng): (rng.integers(30), 50),
        lambda: _foliage(rng.uniform(0.4, 2.5, 3), rng): (rng.integers(20), 30),
        lambda: _standing(things[rng.integers(len(things))], rng.uniform(0.5, 2.5)): (16, 20),
    }
    parts = [_ground(height, rng)]
    for make, (count, farthest) in makers.items():
        for _ in range(count):
            part = make()
            nearest, angle = CLEARING + min(part.extents[:2].max() / 2, 8), rng.uniform(0, 2 * np.pi)
            place = rng.uniform(nearest, farthest) * np.array([np.cos(angle), np.sin(angle)])
            turned = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).apply(np.array(part.vertices))
            parts.append(Trimesh(turned + [*place, height(place)], part.faces, process=False))
    if rng.random() < 0.15:  # A hall around it all.
        parts.append(_box(rng.uniform([8, 8, 4], [40, 25, 8])).apply_translation([0, 0, -0.5]))
    return util.concatenate(parts)


def _terrain(rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    frequencies = rng.normal(size=(2, 8)) * np.geomspace(0.02, 0.6, 8)
    amplitudes = 0.003 * 40 ** rng.random() / np.geomspace(0.02, 0.6, 8) ** 0.8
    phases = rng.uniform(0, 2 * np.pi, 8)
    return lambda plan: (np.sin(plan @ frequencies + phases) - np.sin(phases)) @ amplitudes


def _ground(height: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator) -> Trimesh:
    """A grid that is finer near the origin, with bumps, and ponds that give no return."""
    line = REACH * np.sinh(np.linspace(-2.5, 2.5, GROUND_CELLS)) / np.sinh(2.5)
    plan = np.array(list(product(line, line)))
    corners = np.arange(len(plan)).reshape(GROUND_CELLS, -1)[:-1, :-1].reshape(-1, 1, 1)
    faces: Any = (corners + [[0, GROUND_CELLS, 1], [1, GROUND_CELLS, GROUND_CELLS + 1]]).reshape(-1, 3)
    for centre in rng.normal(0, 15, (rng.integers(12), 2)):
        faces = faces[np.linalg.norm(plan[faces[:, 0]] - centre, axis=1) > rng.uniform(1, 4)]
    bumps = rng.normal(0, 0.002 * 25 ** rng.random(), len(plan))
    return Trimesh(np.column_stack([plan, height(plan) + bumps]), faces, process=False)


def _box(extents: np.ndarray) -> Trimesh:
    return creation.box(extents).apply_translation([0, 0, extents[2] / 2])


def _house(rng: np.random.Generator) -> Any:
    extents = rng.uniform([6, 5, 2.5], [16, 10, 7])
    eaves = np.array(list(product([-0.55, 0.55], [-0.55, 0.55], [1]))) * extents
    ridge = np.array([[-0.5, 0, 1], [0.5, 0, 1]]) * extents + [0, 0, rng.uniform(1, 4)]
    roof = Trimesh(
        np.vstack([eaves, ridge]), [[0, 2, 5], [0, 5, 4], [1, 4, 5], [1, 5, 3], [0, 4, 1], [2, 3, 5]]
    )
    return util.concatenate([_box(extents), roof])


def _car(rng: np.random.Generator) -> Any:
    """It has no windows, as a laser sees it."""
    long, wide, high = rng.uniform([3.5, 1.6, 0.6], [6, 2, 1.1])
    body = _box(np.array([long, wide, high])).apply_translation([0, 0, 0.25])
    cabin = _box(np.array([long / 2, 0.9 * wide, rng.choice([0.05, 0.55])]))
    return util.concatenate([body, cabin.apply_translation([0, 0, high + 0.8 - cabin.extents[2]])])


def _pole(radius: float, height: float) -> Trimesh:
    return creation.cylinder(radius, height, sections=10).apply_translation([0, 0, height / 2])


def _tree(rng: np.random.Generator) -> Any:
    trunk, radii = rng.uniform(2, 7), rng.uniform(1.5, 4.5) * rng.uniform(0.8, 1.3, 3)
    crown = _foliage(radii, rng).apply_translation([0, 0, trunk + radii[2] / 2])
    return util.concatenate([_pole(rng.uniform(0.08, 0.35), trunk + radii[2]), crown])


def _foliage(radii: np.ndarray, rng: np.random.Generator) -> Trimesh:
    """Leaves at random in an ellipsoid, from see-through to dense."""
    count = rng.integers(400, 2500)
    centres = unit(rng.normal(size=(count, 1, 3))) * rng.random((count, 1, 1)) ** 0.25
    leaves = (centres + rng.normal(0, rng.uniform(0.03, 0.07), (count, 3, 3))) * radii
    return Trimesh(leaves.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3), process=False)


def _standing(mesh: Trimesh, radius: float) -> Trimesh:
    vertices = normalised(np.array(mesh.vertices)) * radius
    return Trimesh(vertices - [0, 0, vertices[:, 2].min()], mesh.faces, process=False)
