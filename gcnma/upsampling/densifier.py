"""Plans an exact number of new points for a cloud, and makes them one tile at a time."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gcnma.upsampling.families import families
from gcnma.upsampling.network import Network
from gcnma.upsampling.sites import Sites
from pointcore.errors import InputError
from pointcore.io.cloud import SLACK
from pointcore.progress import progress_bar

MAX_RATIO = 100_000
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
        surface: Sites,
        count: int,
        keep_parents: bool,
        max_distance: float | None = None,
    ) -> None:
        self.network, self.surface, self.count, self.kept = network, surface, count, keep_parents
        ratio, most = count / surface.distinct + keep_parents, -(-count // len(surface.rows)) + keep_parents
        if ratio > MAX_RATIO:
            raise InputError(f"A ratio of {ratio:,.0f} passes the limit of {MAX_RATIO:,}.")
        self.anchored, self.family_size = [keep_parents], network.ratio
        while self.family_size < max(ratio, most - 1):
            self.family_size *= network.ratio
            self.anchored.append(keep_parents)
        if most < self.family_size:  # Anchoring spreads a part of a family better, and the whole of it worse.
            self.anchored[1:] = [True] * len(self.anchored[1:])
        # No new point leaves its parent's own neighbourhood, however far away the rest of a patch lies.
        bound = math.inf if max_distance is None else (1 - ROUNDING_ROOM) * max_distance
        self.limits = np.minimum(surface.reach, bound / surface.step)
        self.margin = self.limits.max() * surface.scale
        spacing = np.quantile(self.limits, 0.01) * min(2 / ratio**0.5, 1)
        self.resolution = ROUNDING_ROOM * min(spacing, bound / surface.step / SLACK) * surface.scale

    def tiles(self, progress: bool = False) -> Iterator[Tile]:
        """Yields the new points. A tile ahead keeps the network busy while another is cut or written."""
        sites = self.surface.tree.n
        parts = min(math.ceil(sites * self.family_size / TILE_POINTS), sites)
        form = "{l_bar}{bar}| {n:,.0f}/{total:,} points [{elapsed}<{remaining}]"
        with (
            progress_bar("Upsampling", sites, "point", progress, bar_format=form) as bar,
            ThreadPoolExecutor(2) as pool,
        ):

            def advance(points: float) -> None:
                with bar.get_lock():
                    bar.update(min(points, sites - bar.n))

            pending: list[Future[Tile]] = []
            for start, stop in pairwise(sites * part // parts for part in range(parts + 1)):
                pending.append(pool.submit(self._tile, start, stop, advance))
                if len(pending) == 2:
                    yield pending.pop(0).result()
            yield pending.pop().result()
            advance(sites)

    def _tile(self, start: int, stop: int, advance: Callable[[float], None]) -> Tile:
        """A stretch of the search tree's order is a compact part of space."""
        surface, parents = self.surface, self.surface.tree.indices[start:stop]
        counts = np.diff(np.arange(start, stop + 1) * self.count // surface.tree.n)
        family = families(
            self.network, surface.tree, parents, self.anchored, lambda share: advance(share * len(parents))
        )
        offsets = family[:, int(self.kept) :] - surface.tree.data[parents, None]
        chosen = np.arange(offsets.shape[1]) < counts[:, None]
        farthest = np.sqrt((np.einsum("nfc,nfc->nf", offsets, offsets) * chosen).max(axis=1))
        offsets *= (self.limits[parents] / np.maximum(farthest, self.limits[parents]))[:, None, None]
        rows = np.repeat(surface.rows[parents], counts)
        return Tile(surface.points[rows] + offsets[chosen] * surface.scale, rows)
