"""Plans an exact number of new points for a cloud, and makes them one tile at a time."""

import math
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

import numpy as np

from gcnma.settings import MAX_RATIO
from gcnma.upsampling.multi_pass import Plan, multi_pass
from gcnma.upsampling.network import Network
from gcnma.upsampling.surface_index import NewPoints, SurfaceIndex
from gcnma.upsampling.surfaces import Surface
from pointcore.geometry.clouds import in_blocks
from pointcore.geometry.scans import Graph
from pointcore.geometry.terrain import OVERSHOOT
from pointcore.geometry.vectors import dot, length, principal_axes
from pointcore.io.cloud import SLACK
from pointcore.messages.errors import InputError
from pointcore.messages.progress import Advance, weighted

# Candidates that exist at a time.
TILE_POINTS = 1 << 17
# Leaves room under `max_distance` for an output format's rounding.
ROUNDING_ROOM = 0.02


class Densifier:
    """Shares `count` new points equally among a cloud's points, so that it multiplies the local density.

    Args:
        keep_parents: The cloud's own points will stay among the new ones.
        max_distance: Farthest that a new point may lie from the point that it came from.

    Attributes:
        margin, resolution: As for `io.Stream`.
    """

    def __init__(
        self,
        network: Network,
        index: SurfaceIndex,
        count: int,
        keep_parents: bool,
        max_distance: float | None,
        advance: Advance,
    ) -> None:
        self.network, self.index, self.count, self.kept = network, index, count, keep_parents
        self.advance = advance
        self.ratio = count / index.distinct + keep_parents
        if self.ratio > MAX_RATIO:
            raise InputError(f"A ratio of {self.ratio:,.0f} passes the limit of {MAX_RATIO:,}.")
        most = -(-count // index.parent_count) + keep_parents
        self.plan = Plan.for_ratio(network.ratio, self.ratio, most, keep_parents)
        self.bound = math.inf if max_distance is None else (1 - ROUNDING_ROOM) * max_distance / index.step
        self.margin = min(max(map(self._farthest, index.surfaces)), self.bound) * index.scale
        spacing = min(np.quantile(index.radii, 0.01), self.bound) * min(2 / self.ratio**0.5, 1)
        self.resolution = ROUNDING_ROOM * min(spacing, self.bound / SLACK) * index.scale

    def _farthest(self, surface: Surface) -> float:
        heights = np.ptp(surface.terrain.measured) * OVERSHOOT if surface.terrain else 0
        return max(surface.radii.max(), heights, surface.lines.reach.max() if surface.lines else 0)

    def tiles(self) -> Generator[NewPoints, None, None]:
        """Yields the new points. A tile ahead keeps the network busy while another is cut or written.

        Closing the generator stops the work within a batch.
        """
        stopped = threading.Event()

        def advance(points: float) -> None:
            if stopped.is_set():
                raise CancelledError
            self.advance(points / self.index.parent_count)

        with ThreadPoolExecutor(2) as pool:
            try:
                pending: list[Future[NewPoints]] = []
                for part in self._parts():
                    pending.append(pool.submit(self._tile, *part, advance))
                    if len(pending) == 2:
                        yield pending.pop(0).result()
                yield pending.pop().result()
            finally:
                stopped.set()

    def _parts(self) -> Iterator[tuple[Surface, np.ndarray, np.ndarray]]:
        """Yields rows of a surface with their counts."""
        done = 0
        for surface in self.index.surfaces:
            rows = self.index.parents(surface)
            parts = min(math.ceil(len(rows) * self.network.ratio**self.plan.passes / TILE_POINTS), len(rows))
            for part in np.array_split(rows, parts) if parts else ():
                shares = np.arange(done, done + len(part) + 1) * self.count // self.index.parent_count
                yield surface, part, np.diff(shares)
                done += len(part)

    def _tile(self, surface: Surface, rows: np.ndarray, counts: np.ndarray, advance: Advance) -> NewPoints:
        is_on_line = surface.lines.reach[rows] > 0 if surface.lines else np.zeros(len(rows), bool)
        parents, between = np.repeat(np.arange(len(rows)), counts), np.repeat(is_on_line, counts)
        points = np.empty((len(parents), 3))
        if surface.lines and is_on_line.any():
            children = surface.lines.children(
                rows[is_on_line], counts[is_on_line], self.kept, self.network.jit_compile, self.kept
            )
            points[between], parents[between] = children.points, np.flatnonzero(is_on_line)[children.parents]
            advance(is_on_line.sum())
        if others := int(np.sum(~is_on_line)):
            points[~between] = self._around(
                surface, rows[~is_on_line], counts[~is_on_line], weighted(advance, others)
            )
        points = surface.lifted(points)
        if self.bound < math.inf:
            origins = self.index.tree.data[surface.members[rows[parents]]]
            points = origins + _within(points - origins, parents, np.full(len(rows), self.bound))
        return self.index.tile(surface, rows[parents], points)

    def _around(self, surface: Surface, rows: np.ndarray, counts: np.ndarray, advance: Advance) -> np.ndarray:
        """Returns the network's children. None leaves its parent's own neighbourhood."""
        candidates = multi_pass(self.network, surface.graph, rows, self.plan, advance)[:, int(self.kept) :]
        offsets = candidates - surface.tree.data[rows, None]
        if self.ratio <= 1 and not self.kept:  # Under 1 where strays are left out of the count.
            offsets[:, 0] = _off_surface(offsets[:, :-1], surface.graph, rows)
        parents, turns = np.nonzero(np.arange(offsets.shape[1]) < counts[:, None])
        return surface.tree.data[rows[parents]] + _within(
            offsets[parents, turns], parents, surface.radii[rows]
        )


def _within(offsets: np.ndarray, parents: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Shrinks each parent's offsets together, until the longest is within its limit."""
    farthest = np.zeros(len(limits))
    np.maximum.at(farthest, parents, length(offsets))
    return offsets / np.maximum(farthest / limits, 1)[parents, None]


def denoised(network: Network, graph: Graph) -> np.ndarray:
    """Returns each point moved onto the surface that its children lie on."""
    points, rows = graph.tree.data, np.arange(graph.tree.n)
    children = network.children(graph.tree, rows, False, lambda _: None, graph.neighbours)
    return points + _off_surface(children - points[:, None], graph, rows)


def _off_surface(offsets: np.ndarray, graph: Graph, rows: np.ndarray) -> np.ndarray:
    """Returns the part of each point's mean offset to its children that is along the normal."""
    points = graph.tree.data
    normals = in_blocks(
        lambda rows: principal_axes(points[graph.neighbours[rows]] - points[rows, None])[1][:, 0], rows
    )
    return dot(offsets.mean(axis=1), normals)[:, None] * normals
