"""The gap from a point to the next line, as its network sees it, and the points that geometry proposes there.

Each gap has its own frame: along the line, across it, and in depth, in units of the gap's width. With a
sensor, depth is minus the inverse range, in which a plane stays flat and a point moves along its ray.
"""

import numpy as np

from gcnma.scan_lines.tracing import NONE, Lines
from pointcore.geometry.vectors import dot, length, unit

# The network judges these shares of the way across. The other half of a gap is the next line's.
KNOTS = np.linspace(0, 0.5, 5)
# A proposal joins the two lines, keeps its own point's depth, or goes on at the slope from the line before.
JOIN, LEVEL, EXTEND = range(3)
# A window has a column for the point and four of its line's others, and a row for each of four lines.
BEFORE, OWN, NEXT, BEYOND = range(4)
WINDOW = (5, 4, 5)
# No proposal is over twice as far from the sensor as its point.
DEEPEST = 0.5


class Gaps:
    """The gaps on one side each of some points, which must have a neighbour there.

    Attributes:
        windows: `(gaps, *WINDOW)`: a point's three coordinates, 1 if it exists, and the gap's angle or 0.
        slopes: `(gaps, 3)` the change in depth over the whole gap, for each proposal.
        roughness: How far the two lines are from one plane. It is the unit of the network's moves.
        widths: The frames' unit: an angle with a sensor, and else a length.
    """

    def __init__(self, lines: Lines, rows: np.ndarray, sides: np.ndarray) -> None:
        self.lines, self.rows, self.others = lines, rows, lines.across[rows, sides]
        ways = lines.sides[rows] * (2 * sides - 1)[:, None]
        columns = np.column_stack([rows, lines.along[rows]])
        forward = (dot(lines.sides[columns], ways[:, None]) > 0).astype(int)
        following = lines.across[columns, forward]
        window = np.stack(
            [lines.across[columns, 1 - forward], columns, following, lines.beyond(columns, following)],
            axis=-1,
        )
        exists, tangents = window != NONE, lines.tangents[rows]
        offsets = lines.places[np.where(exists, window, rows[:, None, None])] - lines.places[rows, None, None]
        self.steps = offsets[:, 0, NEXT]
        if lines.sensor is None:
            self.normals = np.cross(tangents, ways)
            self.widths = length(self.steps)
            before = length(offsets[:, 0, BEFORE])
            self.widths = np.where(exists[:, 0, BEFORE], np.minimum(self.widths, before), self.widths)
            depths = dot(offsets, self.normals[:, None, None])
        else:
            ranges = length(lines.points[window] - lines.sensor)
            self.ranges, self.widths = ranges[:, 0, OWN], abs(dot(self.steps, ways))
            depths = 1 - self.ranges[:, None, None] / np.maximum(ranges, 1e-9)
        framed = np.stack(
            [dot(offsets, tangents[:, None, None]), dot(offsets, ways[:, None, None]), depths], -1
        )
        framed *= exists[..., None] / self.widths[:, None, None, None]
        self.windows = np.empty((len(rows), *WINDOW), np.float32)
        self.windows[..., :3], self.windows[..., 3] = framed, exists
        self.windows[..., 4] = 0 if lines.sensor is None else self.widths[:, None, None]

        before, following = framed[:, 0, BEFORE], framed[:, 0, NEXT]
        extended = before[:, 2] * following[:, 1] / np.minimum(before[:, 1], -0.25)
        self.slopes = np.column_stack([following[:, 2], np.zeros(len(rows)), extended])
        plane = unit(np.cross(following, framed[:, 4, OWN]))
        off_plane = dot(framed[:, :, OWN : NEXT + 1], plane[:, None, None])
        self.roughness = np.sqrt((off_plane**2).mean(axis=(1, 2))).clip(max=1)

    def points(self, gaps: np.ndarray, shares: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """Returns the points at those shares of the way across those gaps, and at those depths."""
        steps, depths = shares[..., None] * self.steps[gaps], (depths * self.widths[gaps])[..., None]
        places = self.lines.places[self.rows[gaps]]
        if self.lines.sensor is None:
            normals = self.normals[gaps]
            return places + steps + (depths - dot(steps, normals)[..., None]) * normals
        return self.lines.sensor + (places + steps) * self.ranges[gaps][..., None] / (
            1 - depths.clip(max=DEEPEST)
        )
