"""Finds where a spinning LiDAR stood, from its points alone.

Each ring lies on a cone whose tip is the sensor. So two neighbours on a ring have the same elevation, as
seen from the right place and about the right axis. Noise in range does not change that.
"""

from typing import NamedTuple

import numpy as np

from pointcore.geometry.vectors import dot, length, perpendicular, principal_axes, unit

# The scales of the robust fit's rounds, as slopes out of the cone.
SCALES = np.geomspace(0.2, 0.005, 14)
# The rings fit if half of the pairs slope less than this. Some sensors' lasers sit 0.1 m apart.
GOOD_FIT = 0.015
# Flat clouds fit a sensor in their plane, and parallel lines a distant one. Neither has a view this wide.
LEAST_ELEVATIONS, LEAST_AZIMUTHS = np.radians(1), np.radians(10)
LEAST_PAIRS = 30


class Spinner(NamedTuple):
    """A sensor's position, and the unit axis that it spins about."""

    position: np.ndarray
    axis: np.ndarray


def find_spinner(first: np.ndarray, second: np.ndarray, position: np.ndarray | None = None) -> Spinner | None:
    """Returns None if the lines are not a spinning sensor's rings.

    Args:
        first, second: `(N, 3)` pairs of neighbours, of which most share a line.
        position: The sensor's, if it is known.
    """
    if len(first) < LEAST_PAIRS:
        return None
    middles, tangents = (first + second) / 2, unit(second - first)
    axis = principal_axes(np.vstack([tangents, -tangents]))[1][0]  # Rings run nearly level.
    starts = _likely_positions(middles, length(second - first), axis) if position is None else [position]
    fits = [_fitted(Spinner(start, axis), middles, tangents, position is None) for start in starts]
    fits = [fit for fit in fits if _has_wide_view(fit, middles)]
    errors = [np.quantile(abs(_slopes(fit, middles, tangents)), [0.5, 0.75]) for fit in fits]
    best = min(range(len(fits)), key=lambda number: errors[number].sum(), default=None)
    return None if best is None or errors[best][0] > GOOD_FIT else fits[best]


def _likely_positions(points: np.ndarray, spacings: np.ndarray, axis: np.ndarray) -> list[np.ndarray]:
    """The points are densest near the sensor, though a cropped sweep may have them all on one side."""
    dense, sparse = (
        np.median(points[np.argsort(sign * spacings)[: len(points) // 4]], axis=0) for sign in (1, -1)
    )
    middle = np.median(points, axis=0)
    height = 0.2 * np.median(length(points - middle)) * axis
    return [place + side * height for place in (middle, 1.5 * dense - 0.5 * sparse) for side in (1, -1)]


def _slopes(spinner: Spinner, points: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    """Returns how steeply each tangent leaves the cone through its point."""
    rays = unit(points - spinner.position)
    sines = rays @ spinner.axis
    return (tangents @ spinner.axis - sines * dot(rays, tangents)) / np.sqrt(1.0001 - sines**2)


def _fitted(spinner: Spinner, points: np.ndarray, tangents: np.ndarray, may_move: bool) -> Spinner:
    """Gauss-Newton steps, with Cauchy weights that narrow so that pairs from two rings drop out."""
    size = np.median(length(points - spinner.position))
    for scale in SCALES:
        offsets = points - spinner.position
        ranges = length(offsets)[:, None] + 1e-9 * size
        rays, side = offsets / ranges, perpendicular(spinner.axis)
        sines, outwards = (rays @ spinner.axis)[:, None], dot(rays, tangents)[:, None]
        tilts = np.stack([side, np.cross(side, spinner.axis)])
        by_position = (outwards * spinner.axis + sines * tangents - 2 * sines * outwards * rays) / ranges
        jacobian = np.hstack([(tangents - outwards * rays) @ tilts.T, by_position * size * may_move])
        jacobian /= np.sqrt(1.0001 - sines**2)
        slopes = _slopes(spinner, points, tangents)
        weighted = jacobian.T / (1 + (slopes / scale) ** 2)
        step = -np.linalg.solve(weighted @ jacobian + 1e-5 * len(points) * np.eye(5), weighted @ slopes)
        step /= max(length(step) / 0.3, 1)
        spinner = Spinner(spinner.position + size * step[2:], unit(spinner.axis + step[:2] @ tilts))
    return spinner


def _has_wide_view(spinner: Spinner, points: np.ndarray) -> bool:
    rays = unit(points - spinner.position)
    low, high = np.quantile(np.arcsin((rays @ spinner.axis).clip(-1, 1)), [0.2, 0.8])
    return high - low > LEAST_ELEVATIONS and np.sqrt(principal_axes(rays)[0][2]) > LEAST_AZIMUTHS
