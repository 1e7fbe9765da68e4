"""Gives a piece of an airborne scan what training tiles seldom have: mountains, cliffs, halls and low noise.

Lengths are in voxels, which for such scans are about a metre.
"""

from collections.abc import Mapping

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.scenes.crops import Crop
from pointcore.geometry.arrays import NUMPY
from pointcore.io.classes import BUILDING, GROUND, UNCLASSIFIED

HALL_FRACTION, CLIFF_FRACTION, NOISY_FRACTION = 0.15, 0.5, 0.3
# A building that would stand higher than this above a slope steps down instead.
TALLEST_BASE = 12


def with_relief(crop: Crop, labels: Mapping[int, int], rng: np.random.Generator) -> None:
    """`labels` gives the class of each LAS code."""
    if rng.random() < HALL_FRACTION and {GROUND, BUILDING} <= labels.keys():
        _raise_hall(crop, labels, rng)
    x, y, z = crop.columns[:3]
    lift = _hills(x, y, rng)
    for _ in range(rng.integers(1, 4) * (rng.random() < CLIFF_FRACTION)):
        lift += _cliff(x, y, rng)
    if (is_built := crop.buildings >= 0).any():  # A building stays level, and is dug in on its uphill side.
        count, buildings = NUMPY.groups(crop.buildings[is_built])
        mean = np.bincount(buildings, lift[is_built]) / np.bincount(buildings)
        highest = -NUMPY.group_minima(-lift[is_built], buildings, count)
        level = np.maximum(mean, highest - rng.uniform(0, 4, count))[buildings]
        lift[is_built] += np.fmod(level - lift[is_built], TALLEST_BASE)
    z += lift
    if rng.random() < NOISY_FRACTION:
        z += rng.normal(0, rng.uniform(0, 0.12), len(z))
        sunk = rng.integers(len(z), size=rng.integers(8))
        z[sunk] -= rng.uniform(3, 30, len(sunk))
        was_ground = crop.labels[sunk] == labels.get(GROUND)
        crop.labels[sunk] = np.where(was_ground, labels.get(UNCLASSIFIED, NO_LABEL), NO_LABEL)


def _across(x: np.ndarray, y: np.ndarray, angle: float) -> np.ndarray:
    return x * np.cos(angle) + y * np.sin(angle)


def _wave(x: np.ndarray, y: np.ndarray, length: float, slope: float, rng: np.random.Generator) -> np.ndarray:
    angle, phase = rng.uniform(0, 2 * np.pi, 2)
    frequency = 2 * np.pi / length
    return slope / frequency * np.sin((_across(x, y, angle) * frequency + phase).astype(np.float32))


def _hills(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    steepness = rng.random()
    lift = _across(x, y, rng.uniform(0, 2 * np.pi)) * 0.8 * steepness * rng.random()
    for length in 12 * 25 ** rng.random(5):
        lift += _wave(x, y, length, 0.4 * steepness * rng.random(), rng)
    return lift


def _cliff(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A step along a winding line, or two that make an embankment or a cutting."""
    across = _across(x, y, rng.uniform(0, 2 * np.pi)) + rng.normal(0, 15)
    across += _wave(x, y, rng.uniform(30, 200), rng.random(), rng) + _wave(x, y, 15, 0.4 * rng.random(), rng)
    height, slope = 15 ** rng.random(), 0.6 * 12 ** rng.random()
    if rng.random() < 0.35:
        across, slope = abs(across) - rng.uniform(2, 12), min(slope, 1.5)
    return rng.choice([-1, 1]) * (across * slope).clip(0, height)


def _raise_hall(crop: Crop, labels: Mapping[int, int], rng: np.random.Generator) -> None:
    """Lifts every point in a rectangle onto a nearly flat roof, with a few steps in it."""
    x, y, z = crop.columns[:3]
    angle, halves = rng.uniform(0, 2 * np.pi), 10 * 6 ** rng.random(2)
    u, v = (
        _across(x, y, angle + n * np.pi / 2) - half * rng.uniform(-1.2, 1.2) for n, half in enumerate(halves)
    )
    inside = (abs(u) < halves[0]) & (abs(v) < halves[1])
    if (ground := z[inside & (crop.labels == labels[GROUND])]).size:
        u, v = u[inside], v[inside]
        roof = ground.max() + rng.uniform(3, 15) + (halves[0] - abs(u)) * rng.choice([0, 0.03, 0.15])
        roof += rng.uniform(0, 4) * (abs(v - rng.normal(0, halves[1])) < rng.uniform(0, halves[1]))
        z[inside] = roof + rng.normal(0, 0.03, len(u))
        crop.labels[inside], crop.is_vague[inside] = labels[BUILDING], False
        crop.buildings[inside] = crop.buildings.max() + 1
