"""Finds a cloud's scan lines, and each point's neighbours along its own line and on the two beside it.

With a sensor, the search is among the directions of its rays, where range and its noise play no part.
Without one it is among the points themselves.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial import KDTree

from gcnma.scan_lines.spinning import find_spinner
from gcnma.scan_lines.tangents import Tangents, find_tangents
from pointcore.geometry.clouds import in_blocks, search_tree, spread_rows
from pointcore.geometry.vectors import dot, length, perpendicular, rejection, unit

NONE = -1
# A cloud is in lines if this share of a sample lies on one, with another line to each side.
SAMPLE, LEAST_SHARE = 1500, 0.15
# The next line is looked for at twice the distance each time, this many times.
PROBES = 8
# Without a sensor, a gap this many times those around it is a hole. Lines this far from parallel are no pair.
WIDEST, PARALLEL = 2.5, 0.8
# Rings are level if, for most points, the line to some near neighbour slopes less than this.
LEVEL = 0.1
# A spinning sensor turns by the same angle for at least this share of its points.
STEADY = 0.4
# The usual gap between rings is a running median of this many gaps, in a sample of this size.
RUN, RING_SAMPLE = 15, 6000
# No line is likely to run at right angles to this, so it tells a line's two sides apart.
ANY_WAY = np.array([0.36, 0.48, 0.8])


@dataclass
class Lines:
    """The scan lines of `(N, 3)` points.

    Attributes:
        sensor: Where the rays start, or None.
        places: The directions of the rays or, without a sensor, the points.
        tangents: Unit vectors along each place's line.
        sides: Unit vectors across it, towards its side 1.
        along: `(N, 4)` rows of each point's nearest others on its line, nearest first.
        across: `(N, 2)` rows of the nearest point on the line to each side, or `NONE`.
    """

    points: np.ndarray
    sensor: np.ndarray | None
    places: np.ndarray
    tangents: np.ndarray
    sides: np.ndarray
    along: np.ndarray
    across: np.ndarray

    def beyond(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Returns the neighbours of `others` on their side that faces away from `rows`."""
        side = dot(self.sides[others], self.places[others] - self.places[rows]) > 0
        return np.where(others == NONE, NONE, self.across[others, side.astype(int)])

    def distances(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Between points. It is 0 to `NONE`."""
        return length(self.points[others] - self.points[rows]) * (others != NONE)


def find_lines(
    tree: KDTree, sensor: np.ndarray | None = None, rings: np.ndarray | None = None
) -> Lines | None:
    """Returns None unless much of the cloud is in lines, so that wires and railings stay apart.

    Args:
        sensor: Its position, if known. A spinning one is found anyway.
        rings: Each point's ring, if known.
    """
    points, sample = tree.data, spread_rows(tree.n, SAMPLE)
    on_line = find_tangents(tree, sample).on_line
    if rings is None and on_line.mean() < LEAST_SHARE / 2:  # Rings are told by a finer test.
        return None
    first = sample[on_line] if rings is None else sample
    second = tree.query(points[first], [4], workers=-1)[1][
        :, 0
    ]  # The very nearest is too near, beside noise.
    is_pair = np.ones(len(first), bool) if rings is None else rings[first] == rings[second]
    spinner = find_spinner(points[first[is_pair]], points[second[is_pair]], sensor)
    if spinner and (lines := _rings(points, *spinner, rings)):
        return lines
    if sensor is not None and (lines := _lines(points, sensor, search_tree(unit(points - sensor)), rings)):
        return lines
    return _lines(points, None, tree, rings)


def _rings(
    points: np.ndarray, sensor: np.ndarray, axis: np.ndarray, rings: np.ndarray | None
) -> Lines | None:
    """A ring's distance from the next is the same all round, so a missing return does not join two others."""
    tree = search_tree(unit(points - sensor))
    rays, everyone = tree.data, np.arange(tree.n)
    tangents = unit(np.cross(axis, rays))
    sides, heights = np.cross(rays, tangents), rays @ axis
    along = in_blocks(lambda rows: _along(tree, rows, tangents[rows], rings), everyone)
    sample = spread_rows(tree.n, RING_SAMPLE)
    sample = sample[np.argsort(heights[sample], kind="stable")]
    steps = rays[along[sample, :2]] - rays[sample, None]
    if np.median(abs(dot(unit(steps), sides[sample, None])).min(axis=1)) > LEVEL:
        return None
    turns = abs(dot(steps, tangents[sample, None])) / length(rejection(rays[sample, None], axis))
    step, across = np.quantile(turns, 0.4), np.full((tree.n, 2), NONE)
    if np.mean(abs(turns - step) < 0.1 * step) < STEADY:
        return None
    for side, sign in enumerate((-1, 1)):
        ways, starts = sign * sides, np.full(len(sample), 0.4 * step)
        found = _probe(tree, sample, tangents[sample], ways[sample, None], starts, rings)
        rows, others = sample[found != NONE], found[found != NONE]
        if len(rows) < LEAST_SHARE * len(sample):
            return None
        gaps = median_filter(dot(rays[others] - rays[rows], ways[rows]), RUN)
        usual = gaps[np.searchsorted(heights[rows], heights).clip(max=len(rows) - 1)]
        others = tree.query(rays + usual[:, None] * ways, workers=-1)[1]
        offsets = rays[others] - rays
        is_next = (abs(dot(offsets, ways) - usual) < 0.45 * usual) & _differ(rings, everyone, others)
        is_next &= abs(dot(offsets, tangents)) < np.maximum(1.6 * step, 0.2 * usual)
        across[is_next, side] = others[is_next]
    return Lines(points, sensor, rays, tangents, sides, along, across)


def _lines(
    points: np.ndarray, sensor: np.ndarray | None, tree: KDTree, rings: np.ndarray | None
) -> Lines | None:
    """For any other pattern. `tree` holds the places."""

    def trace(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        tangents = find_tangents(tree, rows)
        along = _along(tree, rows, tangents.directions, rings)
        return (
            tangents.directions * tangents.on_line[:, None],
            along,
            *_across(tree, rows, tangents, along, rings),
        )

    if (trace(spread_rows(tree.n, SAMPLE))[3] != NONE).all(axis=1).mean() < LEAST_SHARE:
        return None
    everyone = np.arange(tree.n)
    tangents, along, sides, across = in_blocks(trace, everyone)
    lines = Lines(points, sensor, tree.data, tangents, sides, along, across)

    def gaps(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return length(tree.data[others] - tree.data[rows]) * (others != NONE)

    is_pair = np.empty((tree.n, 2), bool)
    for side, others in enumerate(across.T):
        third = lines.beyond(everyone, others)
        around = [
            gaps(everyone, across[:, 1 - side]),
            gaps(others, third),
            gaps(third, lines.beyond(others, third)),
        ]
        is_pair[:, side] = gaps(everyone, others) < WIDEST * np.max(around, axis=0)
        is_pair[:, side] &= abs(dot(tangents, tangents[others])) > PARALLEL
    across[~is_pair] = NONE
    return lines


def _along(tree: KDTree, rows: np.ndarray, tangents: np.ndarray, rings: np.ndarray | None) -> np.ndarray:
    others = tree.query(tree.data[rows], range(2, min(10, tree.n + 1)), workers=-1)[1]
    offsets = tree.data[others] - tree.data[rows, None]
    costs = 9 * dot(offsets, offsets) - 8 * dot(offsets, tangents[:, None]) ** 2  # Across counts three times.
    if rings is not None:
        costs[rings[others] != rings[rows, None]] *= 100
    return np.take_along_axis(others, np.argsort(costs, axis=1, kind="stable")[:, :4], axis=1)


def _across(
    tree: KDTree, rows: np.ndarray, tangents: Tangents, along: np.ndarray, rings: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Returns `sides` and `across`. It looks all round a line for the nearest other, and then opposite."""
    places, directions = tree.data[rows], tangents.directions
    starts = np.maximum(length(tree.data[along[:, 1]] - places), 4 * tangents.widths) * tangents.on_line
    right = perpendicular(directions)
    up = np.cross(directions, right)
    first = _probe(tree, rows, directions, np.stack([right, up, -right, -up], axis=1), starts, rings)
    sides = unit(rejection(tree.data[first] - places, directions))
    second = _probe(tree, rows, directions, -sides[:, None], starts * (first != NONE), rings)
    is_turned = (sides @ ANY_WAY < 0)[:, None]
    across = np.column_stack([second, first])
    return np.where(is_turned, -sides, sides), np.where(is_turned, across[:, ::-1], across)


def _probe(
    tree: KDTree,
    rows: np.ndarray,
    tangents: np.ndarray,
    ways: np.ndarray,
    starts: np.ndarray,
    rings: np.ndarray | None,
) -> np.ndarray:
    """Steps away from each line until some other line is nearer, and returns that one's point, or `NONE`.

    Args:
        ways: `(rows, any, 3)` unit directions to try.
        starts: The length of each first step. At 0, it takes none.
    """
    found, left = np.full(len(rows), NONE), np.flatnonzero(starts > 0)
    for doubling in range(PROBES):
        reach, places = starts[left, None] * 2**doubling, tree.data[rows[left], None]
        others = tree.query(places + reach[..., None] * ways[left], workers=-1)[1]
        offsets = tree.data[others] - places
        aside, gaps = (
            abs(dot(offsets, tangents[left, None])),
            length(rejection(offsets, tangents[left, None])),
        )
        is_next = (gaps > 0.7 * reach) & (aside < np.maximum(0.6 * gaps, 2 * starts[left, None]))
        is_next &= (aside < 2 * gaps) & _differ(rings, rows[left, None], others)
        nearest, is_done = np.where(is_next, gaps, np.inf).argmin(axis=1), is_next.any(axis=1)
        found[left[is_done]] = others[is_done, nearest[is_done]]
        left = left[~is_done]
    return found


def _differ(rings: np.ndarray | None, rows: np.ndarray, others: np.ndarray) -> np.ndarray | bool:
    return rings is None or rings[rows] != rings[others]
