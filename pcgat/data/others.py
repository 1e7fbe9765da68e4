"""Generated objects of no class, from which a classifier learns to say "unknown"."""

import functools

import numpy as np
from trimesh import Trimesh, creation, util

from pcgat.data.catalogue import SPLITS, Catalogue, Shape
from pointcore.data.augmentation import random_rotation
from pointcore.geometry import shapes
from pointcore.io.cloud import PointCloud
from pointcore.io.mesh import sample_mesh

MOST_PIECES, MOST_HOLES = 6, 6
# The kinds of piece in each family of objects: living things, vessels, machined parts, and anything.
FAMILIES = (("blob",), ("vessel",), ("box", "box", "cylinder", "prism", "tube"), ("vessel", *shapes.KINDS))
SHARES = (0.15, 0.15, 0.4, 0.3)


def catalogue(count: int, points: int) -> Catalogue:
    found = [Shape(f"Other object {n}", 0, functools.partial(_cloud, n, points)) for n in range(count)]
    return Catalogue(["no class"], dict.fromkeys(SPLITS, found), [], "z")


def _cloud(number: int, count: int) -> PointCloud:
    """Returns a few pieces, each stuck to the last one or to the first, as limbs are to a body."""
    rng = np.random.default_rng(number)
    family = FAMILIES[rng.choice(len(FAMILIES), p=SHARES)]
    is_living, is_vessel = (family == each for each in FAMILIES[:2])
    pieces: list[Trimesh] = []
    for _ in range(1 if rng.random() < (0.8 if is_vessel else 0.25) else rng.integers(MOST_PIECES) + 1):
        piece = shapes.KINDS.get(rng.choice(family), _vessel)(rng)
        stretch = 2 ** rng.uniform(-1, 1, 3) if not is_vessel else rng.uniform(0.9, 1.1, 3)
        vertices = (piece.vertices - piece.centroid) / piece.scale * stretch
        is_square = not is_living and rng.random() < 0.85
        vertices = vertices @ (np.eye(3)[rng.permutation(3)] if is_square else random_rotation(rng))
        if pieces:
            joint = sample_mesh(pieces[rng.choice([0, -1])], 1, number).points
            vertices = (vertices - rng.choice(vertices) * rng.random()) * rng.uniform(0.3, 1) + joint
        piece.vertices = vertices
        pieces.append(piece)
    points = sample_mesh(util.concatenate(pieces), count, number).points
    return PointCloud(points if is_living or is_vessel or rng.random() < 0.6 else _drilled(points, rng))


def _vessel(rng: np.random.Generator) -> Trimesh:
    """A bowl, cup, bottle, hat or lamp: a thin wall around an axis, closed at the bottom."""
    knots = rng.integers(2, 7)
    heights = np.cumsum([0, *rng.uniform(0.05, 1, knots - 1)]) / knots * 0.5 * 12 ** rng.random()
    return creation.revolve([(0, 0), *zip(rng.uniform(0.08, 1, knots), heights, strict=True)], sections=32)


def _drilled(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Moves the points within a few round holes onto the holes' walls."""
    points, across = points.copy(), np.argsort(np.ptp(points, axis=0))[1:]
    for _ in range(rng.integers(MOST_HOLES) + 1):
        centre, radius = rng.choice(points)[across], rng.uniform(0.03, 0.15) * np.ptp(points, axis=0).max()
        offsets = points[:, across] - centre
        distances = np.linalg.norm(offsets, axis=1, keepdims=True).clip(1e-9)
        points[:, across] = centre + offsets * np.maximum(radius / distances, 1)
    return points
