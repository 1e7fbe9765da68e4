"""Simulated sensors, which cast rays into a scene of `build_scene`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pointcore.geometry.vectors import length, unit

RAYS = 14_000


class Scan(NamedTuple):
    """What a sensor measured.

    Attributes:
        sensor: Its position, or None if it moved.
        noise: The standard deviation of its ranges.
    """

    points: np.ndarray
    sensor: np.ndarray | None
    noise: float


class RayCaster:
    """A mesh, ready for many rays."""

    def __init__(self, mesh: Any) -> None:
        from igl import AABB

        self.vertices, self.faces = np.array(mesh.vertices), np.array(mesh.faces, np.int64)
        self.tree = AABB()
        self.tree.init(self.vertices, self.faces)

    def ranges(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Returns how far each unit direction goes, with NaN where it meets nothing."""
        origins = np.ascontiguousarray(np.broadcast_to(origins, directions.shape))
        faces, ranges, _ = self.tree.intersect_ray_first(self.vertices, self.faces, origins, directions)
        return np.where(faces < 0, np.nan, ranges)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """Returns the nearest point of the mesh to each."""
        return self.tree.squared_distance(self.vertices, self.faces, points)[2]


def spinning(scene: RayCaster, rng: np.random.Generator) -> Scan:
    """Rings about a nearly upright axis, evenly spaced or closer near the horizon."""
    step, gap = np.radians(0.1 * 4 ** rng.random()), np.radians(0.35 * 9 ** rng.random())
    low, high = np.radians(rng.uniform([-35, 2], [-10, 25]))
    elevations = np.arange(low, high, gap)
    if rng.random() < 0.3:  # A few lone rings, far below and above the rest.
        lone = np.radians(np.cumsum(np.sort(rng.uniform(2, 14, (2, 2))), axis=1))
        elevations = elevations[(elevations > np.radians(-8)) & (elevations < np.radians(4))]
        elevations = np.concatenate([elevations[0] - lone[0], elevations, elevations[-1] + lone[1]])
    azimuths = rng.uniform(0, 2 * np.pi) + step * np.arange(
        min(RAYS // len(elevations), int(2 * np.pi / step))
    )
    stagger = rng.random((len(elevations), 1)) * step * rng.integers(2)
    directions = _directions(azimuths + stagger, elevations[:, None] + 0 * azimuths)
    sensor = np.array([*rng.uniform(-1.5, 1.5, 2), rng.uniform(0.7, 2.6)])
    # Some makers' lasers do not share one origin.
    origins = (
        sensor
        + rng.normal(0, rng.choice([0, 0.01, 0.04]), (len(elevations), 1, 1)) * [0, 0, 1]
        + 0 * directions
    )
    directions = Rotation.from_rotvec(rng.normal(0, 0.03, 3)).apply(directions.reshape(-1, 3))
    return _measured(scene, origins.reshape(-1, 3), directions, sensor, 0.03, rng)


def terrestrial(scene: RayCaster, rng: np.random.Generator) -> Scan:
    """Upright lines from a tripod."""
    step = np.radians(0.1 * 3 ** rng.random())
    elevations = np.arange(np.radians(-35), np.radians(25), step)
    gap = step * rng.uniform(2.5, 10)
    azimuths = rng.uniform(0, 2 * np.pi) + np.arange(0, 2 * np.pi, gap)[: RAYS // len(elevations), None]
    sensor = np.array([*rng.uniform(-1.5, 1.5, 2), rng.uniform(1.2, 2)])
    directions = _directions(azimuths + 0 * elevations, elevations + 0 * azimuths).reshape(-1, 3)
    return _measured(scene, sensor, directions, sensor, 0.005, rng)


def airborne(scene: RayCaster, rng: np.random.Generator) -> Scan:
    """A mirror that turns, which draws parallel lines, or one that swings, which draws a zigzag."""
    step, across = 0.05 * 7 ** rng.random(), 260
    times = np.arange(RAYS) / across
    swings = rng.random() < 0.3
    aside = (abs(times % 2 - 1) if swings else times % 1) - 0.5
    track = (times - times.mean()) * step * rng.uniform(2.5, 10) + 0.3 * step * np.sin(times * rng.random())
    start = np.array([rng.uniform(-100, 100), 0, 400])
    origins = start + track[:, None] * [0, 1, 0]
    directions = unit(np.column_stack([aside * step * across, track, 0 * track]) - origins)
    turn, shift = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)), [*rng.normal(0, 12, 2), 0]
    return _measured(scene, turn.apply(origins) + shift, turn.apply(directions), None, 0.4 * step, rng)


def mobile(scene: RayCaster, rng: np.random.Generator) -> Scan:
    """A profile scanner on a vehicle, which draws a helix."""
    across = int(rng.integers(500, 1200))
    times = np.arange(2 * RAYS) / across
    origins = (times - times.mean())[:, None] * [0, rng.uniform(0.15, 0.7), 0] + [0, 0, 2.4]
    directions = _directions(0 * times, 2 * np.pi * times)
    directions = Rotation.from_euler("xz", rng.uniform(-0.6, 0.6, 2)).apply(directions)
    turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))
    return _measured(scene, turn.apply(origins), turn.apply(directions), None, 0.008, rng)


LINE_SENSORS: tuple[Callable[[RayCaster, np.random.Generator], Scan], ...] = (
    *[spinning] * 5,
    *[terrestrial, airborne] * 2,
    mobile,
)


def _directions(azimuths: np.ndarray, elevations: np.ndarray) -> np.ndarray:
    level = np.cos(elevations)
    return np.stack([level * np.cos(azimuths), level * np.sin(azimuths), np.sin(elevations)], axis=-1)


def _measured(
    scene: RayCaster,
    origins: np.ndarray,
    directions: np.ndarray,
    sensor: np.ndarray | None,
    most_noise: float,
    rng: np.random.Generator,
) -> Scan:
    """Adds noise along the rays, and loses some returns."""
    noise = most_noise * rng.random() ** 2 * (rng.random() > 0.1)
    ranges = scene.ranges(origins, np.ascontiguousarray(directions)) + rng.normal(0, noise, len(directions))
    points = origins + ranges[:, None] * directions
    is_kept = (length(points) < np.inf) & (rng.random(len(points)) > rng.choice([0, 0.02, 0.15]))
    return Scan(points[is_kept], sensor, noise)
