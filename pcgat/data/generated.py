"""Generated shapes with classes and parts, so that training needs no download."""

import functools

import numpy as np

from pcgat.data.catalogue import PART, TEST, TRAIN, Catalogue, Shape, numbered_parts
from pointcore.geometry import shapes
from pointcore.io.cloud import PointCloud
from pointcore.io.mesh import sample_mesh

COUNTS = {TRAIN: 32, TEST: 8}  # Of each kind.
POINTS = 4096


def catalogue(with_parts: bool) -> Catalogue:
    """The classes are the kinds of shape. The parts are the surfaces that face up or down, and the rest."""
    names = list(shapes.KINDS)
    numbers = iter(range(len(names) * sum(COUNTS.values())))
    splits = {
        split: [_shape(next(numbers)) for _ in range(count * len(names))] for split, count in COUNTS.items()
    }
    parts = numbered_parts(names, [2] * len(names)) if with_parts else ((), ())
    return Catalogue(names, splits, [], "z", *parts)


def _shape(number: int) -> Shape:
    kind = number % len(shapes.KINDS)
    return Shape(f"Generated shape {number}", kind, functools.partial(_cloud, number, kind))


def _cloud(number: int, kind: int) -> PointCloud:
    cloud = sample_mesh(shapes.generate(number), POINTS)
    cloud.attributes[PART] = 2 * kind + (np.abs(cloud.attributes["nz"]) > 0.9)
    return cloud
