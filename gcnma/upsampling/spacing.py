"""Fills each surface of a cloud to a spacing, from coarse to fine.

At each level it thins the cloud, upsamples that, and keeps the new points that have room. So the network
always sees an even cloud, and a hole that is small at that level looks like any other gap.
"""

import math
from collections.abc import Generator

import numpy as np
from scipy.spatial import KDTree

from gcnma.upsampling.densifier import ROUNDING_ROOM, TILE_POINTS, denoised
from gcnma.upsampling.holes import Holes
from gcnma.upsampling.network import Network
from gcnma.upsampling.surface_index import NewPoints, SurfaceIndex
from gcnma.upsampling.surfaces import MIN_POINTS, Surface
from pointcore.geometry.clouds import search_tree
from pointcore.geometry.scans import RADIUS_NEIGHBOUR
from pointcore.geometry.thinning import thinned_rows
from pointcore.geometry.vectors import length
from pointcore.messages.errors import InputError
from pointcore.messages.progress import Advance, weighted

MAX_POINTS = 50_000_000
# No new point is within this many spacings of another, which gives about one point to a spacing squared.
ROOM = 0.66
MOST_ACROSS_LINES = 200


class SpacingFiller:
    """Makes all the new points at once, since their number is not known before.

    Args:
        spacing, max_distance: As lengths. Holes wider than the second stay open.
        keep_parents: If false, the cloud's own points are among the new ones, with less noise.

    Attributes:
        count: Of the new points.
        margin, resolution: As for `io.Stream`.
    """

    def __init__(
        self,
        network: Network,
        index: SurfaceIndex,
        spacing: float,
        keep_parents: bool,
        max_distance: float | None,
        advance: Advance,
    ) -> None:
        self.network, self.index, self.keep_parents = network, index, keep_parents
        self.spacing = spacing / float(index.step)
        self.widest = None if max_distance in (None, math.inf) else max_distance / index.step
        areas = [self._area(surface) for surface in index.surfaces]
        self._check(float(sum(areas)) / self.spacing / self.spacing)
        self.made: list[NewPoints] = []
        for surface, area in zip(index.surfaces, areas, strict=True):
            self.made += self._tiles(surface, weighted(advance, area / sum(areas)))
        self.count = sum(len(tile.points) for tile in self.made)
        reaches = [abs(tile.points - index.points[tile.parents]).max(axis=0) for tile in self.made]
        self.margin = np.max([np.zeros(3), *reaches], axis=0)
        self.resolution = ROUNDING_ROOM * self.spacing * index.scale

    def tiles(self) -> Generator[NewPoints, None, None]:
        yield from self.made

    def _area(self, surface: Surface) -> float:
        areas = math.pi * surface.radii**2 / RADIUS_NEIGHBOUR
        if surface.lines:
            areas = np.maximum(areas, surface.lines.spacings * surface.lines.least_gaps)
        return areas.clip(max=(self.widest or math.inf) ** 2).sum()

    def _check(self, count: float) -> None:
        if count > MAX_POINTS:
            raise InputError(
                f"At that spacing, {self.index.name} would have about {count:.1e} points, past the limit of "
                f"{MAX_POINTS:,}. Ask for fewer, or check the unit."
            )

    def _tiles(self, surface: Surface, advance: Advance) -> list[NewPoints]:
        start = surface.tree.data
        if not self.keep_parents and not surface.terrain:
            start = denoised(self.network, surface.graph)
        new = self._filled(np.vstack([start, self._between_lines(surface)]), bool(surface.terrain), advance)
        new = new[surface.tree.n * self.keep_parents :]
        tiles = []
        for first in range(0, len(new), TILE_POINTS):
            places = new[first : first + TILE_POINTS]
            parents, points = surface.tree.query(places, workers=-1)[1], surface.lifted(places)
            offsets = points - self.index.tree.data[surface.members[parents]]
            is_near = length(offsets) <= (1 - ROUNDING_ROOM) * (self.widest or math.inf)  # Not so on a cliff.
            tiles += [self.index.tile(surface, parents[is_near], points[is_near])] * bool(is_near.any())
        return tiles

    def _between_lines(self, surface: Surface) -> np.ndarray:
        """Fills the gaps until they are as the spacing along the lines, or as the one asked for."""
        if not surface.lines:
            return np.empty((0, 3))
        rows = np.flatnonzero(surface.lines.reach > 2 * ROOM * self.spacing)
        if not len(rows):
            return np.empty((0, 3))
        rows = rows[_apart(surface.tree.data[rows], self.spacing)]
        counts = surface.lines.reach[rows] // np.maximum(surface.lines.spacings[rows], self.spacing)
        points, _, widths = surface.lines.children(
            rows, counts.clip(1, MOST_ACROSS_LINES).astype(int), True, self.network.jit_compile
        )
        points = surface.flattened(points[widths < (self.widest or math.inf)])
        points = _with_room(points, surface.tree, self.spacing)
        return points[_apart(points, self.spacing)]

    def _filled(self, start: np.ndarray, is_flat: bool, advance: Advance) -> np.ndarray:
        """Returns `start`, and then the new points."""
        holes = Holes(start, self.widest)
        widest = min(holes.widths.max(), length(np.ptp(start, axis=0)))
        top = max(math.floor(math.log2(widest / (2 * ROOM * self.spacing))), 0)
        # Thinning the input further carries new points into holes, but off the surface where it bends.
        further = 2 if is_flat or self.widest else 1
        # Each round's spacing, and that of the network's input, as multiples of the one asked for.
        rounds = [*((2**level, further * 2**level) for level in range(top, -1, -1)), (1, 1)]
        cloud, widths, work = start, holes.widths, sum(coarse**-2 for _, coarse in rounds)
        for turn, (fine, coarse) in enumerate(rounds):
            spacing, weight = fine * self.spacing, coarse**-2 / work
            rows = _apart(cloud, coarse * self.spacing, turn)
            targets = np.flatnonzero(widths[rows] > 2 * ROOM * spacing)
            if len(rows) < MIN_POINTS or not len(targets):
                advance(weight)
                continue
            self._check(len(cloud) + 2 * len(targets))
            advance_by = weighted(advance, weight)
            new = self.network.children(search_tree(cloud[rows]), targets, False, advance_by).reshape(-1, 3)
            new, beside = holes.outside(_with_room(new, search_tree(cloud), spacing))
            rows = _apart(new, spacing)
            cloud, widths = np.vstack([cloud, new[rows]]), np.append(widths, beside[rows])
        return cloud


def _with_room(points: np.ndarray, others: KDTree, spacing: float) -> np.ndarray:
    return points[others.query(points, distance_upper_bound=ROOM * spacing, workers=-1)[0] == np.inf]


def _apart(points: np.ndarray, spacing: float, seed: int = 0) -> np.ndarray:
    """Returns the rows of a random choice of the points that leave each other room."""
    return thinned_rows(points, ROOM * spacing, np.random.default_rng(seed).permutation(len(points)))
