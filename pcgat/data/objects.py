"""Examples for a classifier with `any_pose`: shapes stood upright, and what it must reject."""

from dataclasses import replace
from typing import Any

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.data import others
from pcgat.data.catalogue import TRAIN
from pcgat.data.examples import class_inputs, drawn
from pcgat.data.pools import Pools
from pcgat.poses import posed
from pcgat.settings import AugmentationSettings
from pointcore.data.batches import Examples
from pointcore.files.atomic import PathLike

# Shares of the training examples that are of no class: other objects, and shapes that are not upright.
OTHERS, FALLEN = 0.15, 0.15
# The up of a scan, or one that was estimated, is often a little off. This share is, by this sigma in radians.
TILTED, TILT = 0.4, 0.1
OTHER_COUNTS = (200, 2000)


def upright_examples(pools: Pools, settings: AugmentationSettings) -> Examples:
    """For validation: simulated scans of each shape, the right way up."""

    def make(number: int, rng: np.random.Generator, size: int = pools.sampling.num_points) -> Any:
        up = _true_up(pools) + (rng.random() < TILTED) * rng.normal(0, TILT, 3)
        return _stood_on(up, pools.rows(number), size, pools, settings, rng), pools.labels[number]

    return Examples(len(pools.labels), make)


def with_rejects(pools: Pools, settings: AugmentationSettings, cache_dir: PathLike | None) -> Examples:
    """For training: those, with other objects and fallen shapes among them."""
    upright, sampling = upright_examples(pools, settings), pools.sampling
    catalogue = others.catalogue(np.clip(upright.count // 2, *OTHER_COUNTS), 4 * sampling.pool_size)
    bare = replace(sampling, attributes=(), colour_range=None)
    other_pools = Pools(catalogue, TRAIN, bare, "z", cache_dir)

    def make(number: int, rng: np.random.Generator, size: int = sampling.num_points) -> Any:
        chance = rng.random()
        if chance >= OTHERS + FALLEN:
            return upright.make(number, rng, size)
        rows, up = pools.rows(number), _true_up(pools)
        if chance < OTHERS:  # It takes the shape's count and other channels, so that those tell nothing.
            other = other_pools.rows(int(rng.integers(len(other_pools.labels))))
            rows[:, :3] = other[np.arange(len(rows)) % len(other)] * 2 ** rng.uniform(-0.4, 0.4, 3)
        return _stood_on(_wrong_up(up, rng), rows, size, pools, settings, rng), np.int32(NO_LABEL)

    return replace(upright, make=make)


def _true_up(pools: Pools) -> np.ndarray:
    return np.eye(3)["xyz".index(pools.sampling.up_axis)]


def _wrong_up(up: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Returns a direction that prediction might try: an axis, a level one, or any at over 40° from `up`."""
    while True:
        axis, free = np.eye(3)[rng.integers(3)] * rng.choice([-1, 1]), rng.normal(size=3)
        direction = rng.choice([axis, free * (1 - up), free], p=[0.65, 0.2, 0.15])
        if direction @ up < np.cos(np.radians(40)) * np.linalg.norm(direction):
            return direction


def _stood_on(
    up: np.ndarray,
    pool: np.ndarray,
    size: int,
    pools: Pools,
    settings: AugmentationSettings,
    rng: np.random.Generator,
) -> Any:
    """Poses the whole pool, as prediction does, and returns `size` of its rows as a model's input."""
    sampling = pools.sampling
    rows = drawn(pool, len(pool), sampling, replace(settings, rotation="none"), rng)[0]
    rows = posed(rows, up / np.linalg.norm(up), sampling.up_axis, sampling.attributes)
    return class_inputs(rng.permutation(rows), size, pools)
