"""Plans an exact number of new points for a cloud, and makes them one tile at a time."""

import math
import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gcnma.settings import MAX_RATIO
from gcnma.upsampling.multi_pass import Plan, multi_pass
from gcnma.upsampling.network import Network
from gcnma.upsampling.surface_index import SurfaceIndex
from pointcore.io.cloud import SLACK
from pointcore.messages.errors import InputError
from pointcore.messages.progress import progress_bar

# Candidates that exist at a time.
TILE_POINTS = 1 << 17
# Leaves room under `max_distance` for an output format's rounding.
ROUNDING_ROOM = 0.02


@dataclass
class Tile:
    """The new points of one part of a cloud.

    Attributes:
        points: `(N, 3)` new points.
        parents: `(N,)` the row of the cloud that each came from.
    """

    points: np.ndarray
    parents: np.ndarray


class Densifier:
    """Shares `count` new points equally among a surface's points, so that it multiplies the local density.

    Args:
        keep_parents: The cloud's own points will stay among the new ones.
        max_distance: Farthest that a new point may lie from the point that it came from.

    Attributes:
        margin, resolution: As for `io.Stream`.
    """

    def __init__(
        self,
        network: Network,
        surface: SurfaceIndex,
        count: int,
        keep_parents: bool,
        max_distance: float | None = None,
    ) -> None:
        self.network, self.surface, self.count, self.kept = network, surface, count, keep_parents
        ratio, most = count / surface.distinct + keep_parents, -(-count // len(surface.rows)) + keep_parents
        if ratio > MAX_RATIO:
            raise InputError(f"A ratio of {ratio:,.0f} passes the limit of {MAX_RATIO:,}.")
        self.plan = Plan.for_ratio(network.ratio, ratio, most, keep_parents)
        # No new point leaves its parent's own neighbourhood, however far away the rest of a patch lies.
        bound = math.inf if max_distance is None else (1 - ROUNDING_ROOM) * max_distance
        self.limits = np.minimum(surface.radii, bound / surface.step)
        self.margin = self.limits.max() * surface.scale
        spacing = np.quantile(self.limits, 0.01) * min(2 / ratio**0.5, 1)
        self.resolution = ROUNDING_ROOM * min(spacing, bound / surface.step / SLACK) * surface.scale

    def tiles(self, progress: bool = False) -> Generator[Tile, None, None]:
        """Yields the new points. A tile ahead keeps the network busy while another is cut or written.

        Closing the generator stops the work within a batch.
        """
        total, stopped = self.surface.tree.n, threading.Event()
        parts = min(math.ceil(total * self.network.ratio**self.plan.passes / TILE_POINTS), total)
        form = "{l_bar}{bar}| {n:,.0f}/{total:,} points [{elapsed}<{remaining}]"
        with (
            progress_bar("Upsampling", total, "point", progress, bar_format=form) as bar,
            ThreadPoolExecutor(2) as pool,
        ):

            def advance(points: float) -> None:
                if stopped.is_set():
                    raise CancelledError
                with bar.get_lock():
                    bar.update(min(points, total - bar.n))

            try:
                pending: list[Future[Tile]] = []
                for start, stop in pairwise(total * part // parts for part in range(parts + 1)):
                    pending.append(pool.submit(self._tile, start, stop, advance))
                    if len(pending) == 2:
                        yield pending.pop(0).result()
                yield pending.pop().result()
                advance(total)
            finally:
                stopped.set()

    def _tile(self, start: int, stop: int, advance: Callable[[float], None]) -> Tile:
        """A stretch of the search tree's order is a compact part of space."""
        surface, parents = self.surface, self.surface.tree.indices[start:stop]
        counts = np.diff(np.arange(start, stop + 1) * self.count // surface.tree.n)
        candidates = multi_pass(
            self.network, surface.tree, parents, self.plan, lambda share: advance(share * len(parents))
        )
        offsets = candidates[:, int(self.kept) :] - surface.tree.data[parents, None]
        chosen = np.arange(offsets.shape[1]) < counts[:, None]
        farthest = np.sqrt((np.einsum("nfc,nfc->nf", offsets, offsets) * chosen).max(axis=1))
        offsets *= (self.limits[parents] / np.maximum(farthest, self.limits[parents]))[:, None, None]
        rows = np.repeat(surface.rows[parents], counts)
        return Tile(surface.points[rows] + offsets[chosen] * surface.scale, rows)
