"""Keeps enough of the output, as it streams by, to draw it beside the input."""

import numpy as np

from gcnma.upsampling.surface_index import SurfaceIndex
from pointcore.files.atomic import PathLike
from pointcore.io.cloud import PointCloud
from pointcore.plots.clouds import draw_before_and_after

MOST_DRAWN = 2_000_000
CLOSE_UP_POINTS, MOST_CLOSE_UP_OUTPUT = 1500, 100_000


class Preview:
    """Thins both clouds by the same factor, so that the picture shows their true ratio."""

    def __init__(self, surface: SurfaceIndex, before: PointCloud, count: int, total: int) -> None:
        """`before` is the input of `count` points, or an even sample of it. `total` is the output's count."""
        self.surface, self.before, self.counts = surface, before, (count, total)
        self.share = min(MOST_DRAWN / total, len(before) / count)
        self.rng = np.random.default_rng(0)
        tree = surface.tree
        shown = min(CLOSE_UP_POINTS, tree.n // 8, MOST_CLOSE_UP_OUTPUT * count // total)
        self.centre = tree.data[np.argsort(surface.radii)[tree.n // 2]]  # A place of middling density.
        self.radius = tree.query(self.centre, [max(shown, 8)])[0][0]
        self.parts: list[tuple[np.ndarray, np.ndarray]] = []

    def record(self, chunk: PointCloud) -> PointCloud:
        self.parts.append(self._views(chunk.points, self.share))
        return chunk

    def draw(self, path: PathLike) -> None:
        before = self._views(self.before.points, self.share * self.counts[0] / len(self.before))[0]
        close_before = self._views(self.surface.points, 0)[1]
        after, close_after = map(np.concatenate, zip(*self.parts, strict=True))
        titles = (f"Before: {self.counts[0]:,} points", f"After: {self.counts[1]:,} points")
        draw_before_and_after(path, titles, (before, after), (close_before, close_after))

    def _views(self, points: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        offsets = self.surface.on_lattice(points) - self.centre
        is_close = np.linalg.norm(offsets, axis=1) <= self.radius
        return offsets[self.rng.random(len(points)) < share], offsets[is_close]
