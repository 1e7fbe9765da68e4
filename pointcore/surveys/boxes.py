"""Rectangles on the map."""

from typing import NamedTuple

import numpy as np

from pointcore.geometry.clouds import finite_rows


class Box(NamedTuple):
    """The least and greatest x and y. Either may be infinite."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def around(cls, points: np.ndarray) -> "Box":
        plan = points[finite_rows(points), :2]
        return cls(plan.min(axis=0, initial=np.inf), plan.max(axis=0, initial=-np.inf))

    @property
    def area(self) -> float:
        return float(np.prod(self.high - self.low))

    def widened(self, margin: float) -> "Box":
        return Box(self.low - margin, self.high + margin)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Its upper edges are not its own, so that boxes side by side share no point."""
        x, y = points[:, 0], points[:, 1]
        return (x >= self.low[0]) & (x < self.high[0]) & (y >= self.low[1]) & (y < self.high[1])

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Returns how far outside it each point lies on the map, or 0."""
        x, y = (np.maximum(self.low[n] - points[:, n], points[:, n] - self.high[n]).clip(0) for n in (0, 1))
        return np.hypot(x, y)

    def halves(self, axis: int, cut: float) -> tuple["Box", "Box"]:
        is_cut = np.arange(2) == axis
        return Box(self.low, np.where(is_cut, cut, self.high)), Box(
            np.where(is_cut, cut, self.low), self.high
        )


EVERYWHERE = Box(np.full(2, -np.inf), np.full(2, np.inf))
