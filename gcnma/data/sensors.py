"""Simulated sensors, which cast rays into a scene of `build_scene`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pointcore import io
from pointcore.geometry.vectors import length, unit
from pointcore.io.mesh import as_mesh

RAYS, MESHES_IN_SCENE = 14_000, 4
# A scanner's lines lie this many times farther apart than the points along them.
FAR_LINES, NEAR_LINES = (2.5, 10.0), (1.0, 2.5)


class Rays(NamedTuple):
    """Where a sensor looks, one line after another.

    Attributes:
        origins, directions: `(lines, rays along each, 3)`.
        sensor: Its position, or None if it moves.
        most_noise: The standard deviation of the worst such sensor's ranges.
    """

    origins: np.ndarray
    directions: np.ndarray
    sensor: np.ndarray | None
    most_noise: float


class Scan(NamedTuple):
    """What a sensor measured.

    Attributes:
        sensor: Its position, or None if it moved.
        noise: The standard deviation of its ranges.
        returned: `(lines, rays along each)`: which rays gave the points.
    """

    points: np.ndarray
    sensor: np.ndarray | None
    noise: float
    returned: np.ndarray


class RayCaster:
    """A mesh, ready for many rays."""

    def __init__(self, mesh: Any) -> None:
        from igl import AABB

        self.vertices, self.faces = np.array(mesh.vertices), np.array(mesh.faces, np.int64)
        self.mesh, self.tree = mesh, AABB()
        self.tree.init(self.vertices, self.faces)

    def ranges(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Returns how far each unit direction goes, with NaN where it meets nothing."""
        return self._cast(origins, directions)[1]

    def hits(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Returns `(rays, 6)`: where each meets the mesh, or NaN, and the normal there."""
        faces, ranges = self._cast(origins, directions)
        return np.hstack([origins + ranges[:, None] * directions, self.mesh.face_normals[faces]])

    def _cast(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rays = map(np.ascontiguousarray, np.broadcast_arrays(origins, directions))
        faces, ranges, _ = self.tree.intersect_ray_first(self.vertices, self.faces, *rays)
        return faces, np.where(faces < 0, np.nan, ranges)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """Returns the nearest point of the mesh to each."""
        return self.tree.squared_distance(self.vertices, self.faces, points)[2]


def scene_of(files: list[Path], rng: np.random.Generator) -> RayCaster:
    """Builds a scene that holds a few of those files that are meshes."""
    from gcnma.data.scenes import build_scene  # It imports trimesh, which would slow every start.

    clouds = {files[each]: io.read(files[each]) for each in rng.permutation(len(files))[:MESHES_IN_SCENE]}
    meshes = [as_mesh(cloud, path) for path, cloud in clouds.items() if cloud.faces is not None]
    return RayCaster(build_scene(meshes, rng))


def spinning(rng: np.random.Generator) -> Rays:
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
    return Rays(origins, _turned(directions, Rotation.from_rotvec(rng.normal(0, 0.03, 3))), sensor, 0.03)


def terrestrial(rng: np.random.Generator, gaps: tuple[float, float] = FAR_LINES) -> Rays:
    """Upright lines from a tripod."""
    step = np.radians(0.1 * 3 ** rng.random())
    elevations = np.arange(np.radians(-35), np.radians(25), step)
    gap = step * rng.uniform(*gaps)
    azimuths = rng.uniform(0, 2 * np.pi) + np.arange(0, 2 * np.pi, gap)[: RAYS // len(elevations), None]
    sensor = np.array([*rng.uniform(-1.5, 1.5, 2), rng.uniform(1.2, 2)])
    directions = _directions(azimuths + 0 * elevations, elevations + 0 * azimuths)
    return Rays(sensor + 0 * directions, directions, sensor, 0.005)


def airborne(rng: np.random.Generator, gaps: tuple[float, float] = FAR_LINES) -> Rays:
    """A mirror that turns, which draws parallel lines, or one that swings, which draws a zigzag."""
    step, across = 0.05 * 7 ** rng.random(), 260
    times = np.arange(RAYS) / across
    swings = rng.random() < 0.3
    aside = (abs(times % 2 - 1) if swings else times % 1) - 0.5
    track = (times - times.mean()) * step * rng.uniform(*gaps) + 0.3 * step * np.sin(times * rng.random())
    start = np.array([rng.uniform(-100, 100), 0, 400])
    origins = start + track[:, None] * [0, 1, 0]
    directions = unit(np.column_stack([aside * step * across, track, 0 * track]) - origins)
    turn, shift = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)), [*rng.normal(0, 12, 2), 0]
    origins, directions = _in_lines(across, turn.apply(origins) + shift, turn.apply(directions))
    if swings:  # So that rays side by side in the grid are side by side on the ground.
        origins[::2], directions[::2] = origins[::2, ::-1], directions[::2, ::-1]
    return Rays(origins, directions, None, 0.4 * step)


def mobile(rng: np.random.Generator) -> Rays:
    """A profile scanner on a vehicle, which draws a helix."""
    across = int(rng.integers(500, 1200))
    times = np.arange(2 * RAYS) / across
    origins = (times - times.mean())[:, None] * [0, rng.uniform(0.15, 0.7), 0] + [0, 0, 2.4]
    directions = _directions(0 * times, 2 * np.pi * times)
    directions = Rotation.from_euler("xz", rng.uniform(-0.6, 0.6, 2)).apply(directions)
    turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))
    return Rays(*_in_lines(across, turn.apply(origins), turn.apply(directions)), None, 0.008)


def camera(rng: np.random.Generator) -> Rays:
    """A pinhole camera's pixels, from a height at which a person or a robot would hold it."""
    side = int(RAYS**0.5)
    pixels = np.radians(0.1 * 5 ** rng.random()) * (np.arange(side) - side / 2)
    directions = unit(np.stack(np.broadcast_arrays(1.0, pixels, pixels[:, None]), axis=-1))
    turn = Rotation.from_euler("xyz", rng.uniform([-0.3, -0.1, 0], [0.3, 0.35, 2 * np.pi]))
    sensor = np.array([*rng.uniform(-2.5, 2.5, 2), rng.uniform(0.7, 2.6)])
    return Rays(sensor + 0 * directions, _turned(directions, turn), sensor, 0.005)


def measure(scene: RayCaster, rays: Rays, rng: np.random.Generator) -> Scan:
    """Adds noise along the rays, and loses some returns."""
    origins, directions = rays.origins.reshape(-1, 3), rays.directions.reshape(-1, 3)
    noise = rays.most_noise * rng.random() ** 2 * (rng.random() > 0.1)
    ranges = scene.ranges(origins, directions) + rng.normal(0, noise, len(directions))
    points = origins + ranges[:, None] * directions
    is_kept = (length(points) < np.inf) & (rng.random(len(points)) > rng.choice([0, 0.02, 0.15]))
    return Scan(points[is_kept], rays.sensor, noise, is_kept.reshape(rays.origins.shape[:2]))


def quantised(scan: Scan, rays: Rays, rng: np.random.Generator) -> Scan:
    """Rounds a camera's disparity, as stereo and structured light do, which cuts slopes into terraces."""
    middle = len(rays.directions) // 2
    axis, beside = rays.directions[middle, middle : middle + 2]
    offsets = scan.points - rays.origins[0, 0]
    disparities = 1 / (offsets @ axis)
    step = length(beside - axis) * np.median(disparities) * 0.3 * 12 ** rng.random()
    rounded = step * np.round(disparities / step + rng.normal(0, 0.3 * rng.random(), len(offsets))).clip(1)
    return scan._replace(points=rays.origins[0, 0] + offsets * (disparities / rounded)[:, None])


Sensor = Callable[[np.random.Generator], Rays]

LINE_SENSORS: tuple[Sensor, ...] = (*[spinning] * 5, *[terrestrial, airborne] * 2, mobile)
SURFACE_SENSORS: tuple[Sensor, ...] = (
    *[camera] * 4,
    *[partial(terrestrial, gaps=NEAR_LINES), partial(airborne, gaps=NEAR_LINES)] * 2,
)


def _directions(azimuths: np.ndarray, elevations: np.ndarray) -> np.ndarray:
    level = np.cos(elevations)
    return np.stack([level * np.cos(azimuths), level * np.sin(azimuths), np.sin(elevations)], axis=-1)


def _turned(directions: np.ndarray, turn: Rotation) -> np.ndarray:
    return directions @ turn.as_matrix().T


def _in_lines(across: int, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    whole = len(origins) // across * across
    return origins[:whole].reshape(-1, across, 3), directions[:whole].reshape(-1, across, 3)
