"""Generated objects of no class, from which a classifier learns to say "unknown"."""

import functools

import numpy as np
from trimesh import Trimesh, util

from pcgat.data.catalogue import SPLITS, Catalogue, Shape
from pointcore.data.augmentation import random_rotation
from pointcore.geometry import shapes
from pointcore.io.cloud import PointCloud
from pointcore.io.mesh import sample_mesh

MOST_PIECES = 6
# Alone, these could well be furniture.
NEVER_ALONE = ("box", "shelves")


def catalogue(count: int, points: int) -> Catalogue:
    found = [Shape(f"Other object {n}", 0, functools.partial(_cloud, n, points)) for n in range(count)]
    return Catalogue(["other"], dict.fromkeys(SPLITS, found), [], "z")


def _cloud(number: int, points: int) -> PointCloud:
    """Returns a few pieces, each stuck to the last one or to the first, as limbs are to a body."""
    rng = np.random.default_rng(number)
    count = rng.integers(MOST_PIECES) + 1 if rng.random() < 0.7 else 1
    kinds = [kind for kind in shapes.KINDS if count > 1 or kind not in NEVER_ALONE]
    pieces: list[Trimesh] = []
    is_organic = rng.random() < 0.35
    for _ in range(count):
        piece = shapes.KINDS["blob" if is_organic else rng.choice(kinds)](rng)
        vertices = (piece.vertices - piece.centroid) / piece.scale * 2 ** rng.uniform(-1, 1, 3)
        is_square = not is_organic and rng.random() < 0.7
        vertices = vertices @ (np.eye(3)[rng.permutation(3)] if is_square else random_rotation(rng))
        if pieces:
            joint = rng.choice(pieces[rng.choice([0, -1])].vertices)
            vertices = (vertices - rng.choice(vertices) * rng.random()) * rng.uniform(0.3, 1) + joint
        piece.vertices = vertices
        pieces.append(piece)
    return PointCloud(sample_mesh(util.concatenate(pieces), points, number).points)
