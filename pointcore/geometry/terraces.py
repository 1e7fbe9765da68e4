"""Smooths the terraces that a depth camera's rounding cuts into every slope."""

import numpy as np
from scipy.ndimage import median_filter
from scipy.sparse import csr_array

from pointcore.geometry.clouds import search_tree, spread_rows

SAMPLE, FEWEST_LEVELS = 20_000, 16
# In a sample of a quantised frame, at least this many points share each depth.
POINTS_AT_LEVEL = 10
# Steps under this many pixels are mere noise, which the network removes.
LEAST_STEP = 0.5
# In an image, under this share of each pixel's three nearest are not about one pitch away.
OFF_GRID = 0.15
PIXELS_AROUND, ROUNDS = 9, 40


def unterraced(offsets: np.ndarray) -> np.ndarray | None:
    """Returns a quantised depth frame with smooth slopes, or None if the points are no such frame.

    Each point slides along its ray, by at most half a step, so it still rounds to what was measured.

    Args:
        offsets: `(N, 3)` distinct points from the camera, which looks along one of the axes.
    """
    sample = spread_rows(len(offsets), SAMPLE)
    counts = [len(np.unique(values)) for values in offsets[sample].T]
    for axis, levels in enumerate(counts):
        is_raster = counts[axis - 1] * counts[axis - 2] < 2 * len(offsets)  # Its rays would be parallel.
        if is_raster or not FEWEST_LEVELS <= levels <= len(sample) / POINTS_AT_LEVEL:
            continue
        depths = offsets[:, axis] * np.sign(offsets[0, axis])
        if depths.min() > 0:
            smooth = _smoothed(depths, np.delete(offsets, axis, axis=1) / depths[:, None], sample)
            if smooth is not None:
                return offsets * (smooth / depths)[:, None]
    return None


def _smoothed(depths: np.ndarray, pixels: np.ndarray, sample: np.ndarray) -> np.ndarray | None:
    disparities, image = 1 / depths, search_tree(pixels)  # A plane's disparity is linear in the image.
    levels, level_of = np.unique(disparities, return_inverse=True)
    steps = median_filter(np.gradient(levels), 7, mode="mirror")[level_of]  # Some levels have no points.
    gaps, beside = image.query(pixels[sample], [2, 3, 4])
    pitch = np.median(gaps[:, 0])
    # Real stairs may be a grid on each level, but only a camera's grid goes on from one level to the next.
    is_off_grid, is_across = abs(gaps - pitch) > pitch / 4, level_of[beside] != level_of[sample, None]
    is_image = is_across.any() and max(is_off_grid.mean(), is_off_grid[is_across].mean()) < OFF_GRID
    if not is_image or np.median(steps * depths) < LEAST_STEP * pitch:
        return None
    distances, around = image.query(pixels, PIXELS_AROUND, workers=-1)
    # A jump of several steps is an edge between two surfaces.
    is_linked = (abs(disparities[around] - disparities[:, None]) < 2.5 * steps[:, None]) & (
        distances < 2 * pitch
    )
    weights = is_linked / is_linked.sum(axis=1, keepdims=True)
    starts = np.arange(len(depths) + 1) * PIXELS_AROUND
    mean = csr_array((weights.ravel(), around.ravel(), starts), (len(depths),) * 2)
    smooth, half = disparities, np.minimum(steps, disparities) / 2
    for _ in range(ROUNDS):
        smooth = (mean @ smooth).clip(disparities - half, disparities + half)
    return 1 / smooth
