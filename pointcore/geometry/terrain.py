"""Ground as one height at each place."""

import numpy as np
from scipy.spatial import KDTree

from pointcore.geometry.clouds import in_blocks, search_tree, spread_rows

NEIGHBOURS = 20
# The smoothings to try, for neighbourhoods of radius 1, and how many points to try them on.
SMOOTHINGS, SAMPLE = (0.001, 0.004, 0.016, 0.064, 0.25, 1.0), 2000
# A height may pass its neighbours' by this share of their range, as on a hilltop, but not as at a cliff.
OVERSHOOT = 0.15
# Points are terrain if the median slope between neighbours on the map is under this.
STEEPEST = 1.5


def is_terrain(points: np.ndarray) -> bool:
    sample = spread_rows(len(points), SAMPLE)
    runs, rows = search_tree(points[:, :2]).query(points[sample, :2], [min(8, len(points))], workers=-1)
    return bool(np.mean(abs(points[rows[:, 0], 2] - points[sample, 2]) < STEEPEST * runs[:, 0]) > 0.5)


class Terrain:
    """A thin-plate spline through the nearest ground points, as smooth as best predicts those left out.

    Args:
        plan: Of the distinct places on the map, with 0 as their height.
    """

    def __init__(self, plan: KDTree, heights: np.ndarray) -> None:
        self.plan, self.measured, self.count = plan, heights, min(NEIGHBOURS, plan.n - 1)
        sample = spread_rows(plan.n, SAMPLE)
        others = plan.query(plan.data[sample], range(2, self.count + 2), workers=-1)[1]
        errors = [self._spline(plan.data[sample], others, each) - heights[sample] for each in SMOOTHINGS]
        self.smoothing = SMOOTHINGS[np.square(errors).mean(axis=1).argmin()]

    def lifted(self, points: np.ndarray) -> np.ndarray:
        """Returns the points on the ground that lie over or under these."""
        places = points * [1, 1, 0]

        def heights(rows: np.ndarray) -> np.ndarray:
            nearest = self.plan.query(places[rows], self.count, workers=-1)[1]
            return self._spline(places[rows], nearest, self.smoothing)

        places[:, 2] = in_blocks(heights, np.arange(len(places)), 2048)
        return places

    def _spline(self, places: np.ndarray, rows: np.ndarray, smoothing: float) -> np.ndarray:
        count, heights = self.count, self.measured[rows]
        offsets = self.plan.data[rows, :2] - places[:, None, :2]
        offsets /= np.linalg.norm(offsets[:, -1], axis=1)[:, None, None]
        x, y = offsets.astype(np.float32).transpose(2, 0, 1)
        system = np.zeros((len(rows), count + 3, count + 3))
        system[:, :count, :count] = _kernel(x[:, None] - x[..., None], y[:, None] - y[..., None])
        system[:, :count, count], system[:, :count, count + 1 :] = 1, offsets
        system[:, count:, :count] = system[:, :count, count:].transpose(0, 2, 1)
        # The last two keep the slope across a lone scan line from being infinite.
        system[:, range(count + 3), range(count + 3)] = [smoothing] * count + [0, -1e-4, -1e-4]
        low, high = heights.min(axis=1), heights.max(axis=1)
        known = np.pad(heights - low[:, None], [(0, 0), (0, 3)])
        weights = np.linalg.solve(system, known[..., None])[..., 0]
        rise = (weights[:, :count] * _kernel(x, y)).sum(axis=1) + weights[:, count]
        return low + rise.clip(-OVERSHOOT * (high - low), (1 + OVERSHOOT) * (high - low))


def _kernel(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """r² log r."""
    squares = x * x + y * y
    return 0.5 * squares * np.log(squares + 1e-20)
