"""Patches as sensors give them: from real scans with points removed, and from simulated ones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from gcnma.data import sensors
from gcnma.data.surfaces import Patches
from gcnma.settings import PatchSettings
from pointcore.geometry.clouds import search_tree
from pointcore.geometry.scans import NEIGHBOURS, radii_in
from pointcore.geometry.vectors import dot, length, principal_axes, unit

PATCHES_IN_SCAN = 12
# How much likelier a patch is to start where the surface turns than where it is flat.
TURNING_ODDS = 10
# Steps of a sequence that covers a square evenly however early it stops (Roberts, 2018).
EVEN_STEPS = np.array([0.754877666, 0.569840291])


def thinned_patches(points: np.ndarray, settings: PatchSettings, rng: np.random.Generator) -> Patches:
    """Each input is a random share of a piece of the scan, and its truth is the rest."""
    size, tree, inputs, truths = settings.input_size, search_tree(points), [], []
    for seed in points[rng.integers(len(points), size=settings.thinned_patches)]:
        wanted = int(size * rng.uniform(settings.ratio, max(settings.truth_factor + 1, settings.ratio)))
        piece = points[tree.query(seed, min(wanted, len(points)))[1]]
        is_kept = rng.permutation(len(piece)) < size
        inputs.append(piece[is_kept])
        truths.append(_filled(_on_planes(piece[~is_kept], piece), size * settings.truth_factor))
    return Patches(np.array(inputs), np.array(truths), is_measured=True)


def _on_planes(points: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """Returns points on their neighbours' planes, with normals, so that a model does not learn the noise."""
    around = piece[KDTree(piece).query(points, min(NEIGHBOURS, len(piece)))[1]] - points[:, None]
    normals = principal_axes(around)[1][:, 0]
    return np.hstack([points + dot(around.mean(axis=1), normals)[:, None] * normals, normals])


def simulated_patches(
    meshes: list[Path], settings: PatchSettings, rng: np.random.Generator
) -> Iterator[Patches]:
    """Yields those of each sensor in one scene. The truth is what finer rays meet, with no noise."""
    scene = sensors.scene_of(meshes, rng)
    for sensor in sensors.SURFACE_SENSORS:
        rays = sensor(rng)
        scan = sensors.measure(scene, rays, rng)
        if len(scan.points) < max(2 * settings.input_size, NEIGHBOURS):
            continue
        if sensor is sensors.camera:
            scan = sensors.quantised(scan, rays, rng)
        tree, cells = search_tree(scan.points), np.argwhere(scan.returned)
        normals = scene.hits(rays.origins[scan.returned], rays.directions[scan.returned])[:, 3:]
        odds = np.where(abs(dot(normals, np.roll(normals, 1, axis=0))) < 0.99, TURNING_ODDS, 1)
        seeds = rng.choice(scan.points, PATCHES_IN_SCAN, p=odds / odds.sum())
        patches, reach = tree.query(seeds, settings.input_size)[1], radii_in(tree)
        truths = []
        for rows in patches:
            hits = _finer_hits(scene, rays, cells[rows], settings.truth_factor, rng)
            # A finer ray may pass an edge, and meet what the patch does not show.
            is_near = length(hits[..., :3] - scan.points[rows, None]) < 2 * reach[rows, None]
            truths.append(hits[is_near])
        if usable := [number for number, truth in enumerate(truths) if len(truth) > settings.input_size]:
            count = settings.input_size * settings.truth_factor
            filled = np.array([_filled(truths[number], count) for number in usable])
            yield Patches(scan.points[patches[usable]], filled, is_measured=True)


def _finer_hits(
    scene: sensors.RayCaster, rays: sensors.Rays, cells: np.ndarray, each: int, rng: np.random.Generator
) -> np.ndarray:
    """Returns `(cells, each, 6)` hits, spread evenly over the share of the view that each ray stands for."""
    shifts = (rng.random(2) + np.arange(each)[:, None] * EVEN_STEPS) % 1 - 0.5
    places = (cells[:, None] + shifts).reshape(-1, 2).T
    origins, directions = (
        np.column_stack(
            [map_coordinates(axis, places, order=1, mode="nearest") for axis in np.moveaxis(grid, 2, 0)]
        )
        for grid in (rays.origins, rays.directions)
    )
    return scene.hits(origins, unit(directions)).reshape(len(cells), each, 6)


def _filled(truth: np.ndarray, count: int) -> np.ndarray:
    """Repeats rows evenly, or leaves some out, and keeps their order."""
    return truth[np.arange(count) * len(truth) // count]
