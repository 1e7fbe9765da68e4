"""Places each point's children in the gaps to the lines beside it."""

from typing import NamedTuple

import numpy as np

from gcnma.scan_lines.gaps import JOIN, KNOTS, Gaps
from gcnma.scan_lines.model import LineFiller
from gcnma.scan_lines.tracing import NONE, Lines
from pointcore.geometry.clouds import in_blocks
from pointcore.geometry.vectors import dot, length
from pointcore.models.inference import infer, workers

# Lines are filled where they are this many times farther apart than the points along them.
LEAST_ANISOTROPY = 1.5
# A proposal is refused under these log odds.
LEAST_ODDS = 0.4
# Added to each one's odds: where they are much alike, joining the lines is the smoothest.
PREFERENCES = np.array([0.15, 0, 0])
# A step along a line that is this many times its width in the sensor's view may cross a depth edge.
STEEPEST = 4
# In widths of the gap. A corner is as rough as foliage, and the network could move a point far out of it.
FARTHEST_MOVE = 0.15
POINTS_AT_A_TIME, COMPILED_GAPS = 4096, 1024


class Children(NamedTuple):
    """New points.

    Attributes:
        parents: The place of each one's parent among the rows asked for.
        widths: Of the gap that each is in, or infinite for one that was refused.
    """

    points: np.ndarray
    parents: np.ndarray
    widths: np.ndarray


class Filler:
    """Makes new points for those of a cloud that lie on well-spaced lines.

    Args:
        members: The rows of `lines` that it is for. Its own rows, and its attributes, count among these.
        classes: Of each point of `lines`. Two classes are never joined.

    Attributes:
        spacings: `(N,)` the distance between points along the line.
        least_gaps: `(N,)` the distance to the nearer of the two lines beside, or 0 if one is missing.
        reach: `(N,)` that to the farther, or 0 where lines are too close to need filling.
    """

    def __init__(
        self, lines: Lines, model: LineFiller, members: np.ndarray, classes: np.ndarray | None = None
    ) -> None:
        self.lines, self.model, self.members, self.classes = lines, model, members, classes
        steps = lines.places[lines.along[members, :2]] - lines.places[members, None]
        self.spacings = length(steps).mean(axis=1)
        if lines.sensor is not None:
            self.spacings *= length(lines.points[members] - lines.sensor)
        gaps = [lines.distances(members, others) for others in lines.across[members].T]
        self.least_gaps, self.reach = np.minimum(*gaps), np.maximum(*gaps)
        self.reach *= self.reach > LEAST_ANISOTROPY * self.spacings

    def children(
        self,
        rows: np.ndarray,
        counts: np.ndarray,
        keep_parents: bool,
        jit_compile: bool,
        may_pass_on: bool = False,
    ) -> Children:
        """Returns `counts` points for each row. A refused one stays as near its parent's line as is safe.

        Args:
            keep_parents: If false, a row's first child is itself, with less noise.
            jit_compile: As for the upsampler's `Network`.
            may_pass_on: A refused point may go to another parent instead, whose gap is wide and sure.
        """

        def block(places: np.ndarray) -> tuple[np.ndarray, ...]:
            points, parents, widths = self._children(
                rows[places], counts[places], keep_parents, jit_compile, may_pass_on
            )
            return points, places[parents], widths

        return Children(*in_blocks(block, np.arange(len(rows)), POINTS_AT_A_TIME, workers().map))

    def _children(
        self, rows: np.ndarray, counts: np.ndarray, keep_parents: bool, jit_compile: bool, may_pass_on: bool
    ) -> Children:
        # A parent's children form a lattice: each is a share of the way across, and of a step aside.
        parents = np.repeat(np.arange(len(rows)), counts)
        turns = np.arange(len(parents)) - (np.cumsum(counts) - counts)[parents] + keep_parents
        slots = (counts + keep_parents)[parents]
        columns = np.round(0.85 * np.sqrt(slots * (self.spacings[rows] / self.reach[rows])[parents])).clip(1)
        shares, asides = 0.5 - (0.5 - turns / slots) % 1, (turns / columns + 0.5) % 1 - 0.5

        has_gap = self.lines.across[self.members[rows]] != NONE
        owners, sides = np.nonzero(has_gap)
        gaps = Gaps(self.lines, self.members[rows[owners]], sides)
        verdicts = _Verdicts(gaps, self.model, self.classes, jit_compile)
        numbers, wanted = (np.cumsum(has_gap) - 1).reshape(has_gap.shape), (shares >= 0).astype(int)
        is_open = has_gap[parents, wanted]
        own = numbers[parents, np.where(is_open, wanted, 1 - wanted)]
        reached = np.minimum(abs(shares), verdicts.farthest[own] * is_open)
        is_refused = reached < abs(shares)
        widths = np.where(is_refused, np.inf, self.lines.distances(gaps.rows, gaps.others)[own])
        asides = np.where(is_refused, shares * (1 - 0.5 / slots), asides)  # So that it meets no other.

        if may_pass_on:
            spare = np.flatnonzero(abs(shares) - reached > 0.9 / slots)
            hosts = np.argsort(np.where(is_refused, np.inf, -widths), kind="stable")[: np.sum(~is_refused)]
            spare, hosts = spare[: len(hosts)], hosts[: len(spare)]
            parents[spare], own[spare], widths[spare] = parents[hosts], own[hosts], widths[hosts]
            reached[spare], asides[spare] = (
                reached[hosts] - 0.5 / slots[hosts],
                asides[hosts] + 0.5 / columns[hosts],
            )

        origins = self.lines.points[self.members[rows[parents]]]
        offsets = gaps.points(own, reached, verdicts.depths(own, reached)) - origins
        offsets += asides[:, None] * self._steps(rows)[parents]
        offsets /= np.maximum(length(offsets) / self.reach[rows[parents]], 1)[:, None]
        return Children(origins + offsets, parents, widths)

    def _steps(self, rows: np.ndarray) -> np.ndarray:
        """Returns one spacing along each line, by the nearer neighbour, which is likelier on its surface."""
        lines, spacings, rows = self.lines, self.spacings[rows], self.members[rows]
        offsets = lines.points[lines.along[rows, :2]] - lines.points[rows, None]
        steps = offsets[np.arange(len(rows)), length(offsets).argmin(axis=1)]
        steps *= np.where(dot(steps, lines.tangents[rows]) < 0, -1, 1)[:, None]
        is_steep = length(steps) > STEEPEST * spacings
        return np.where(is_steep[:, None], lines.tangents[rows] * spacings[:, None], steps)


class _Verdicts:
    """What the network makes of some gaps.

    Attributes:
        farthest: The share of the way across each that comes before the first refusal.
    """

    def __init__(self, gaps: Gaps, model: LineFiller, classes: np.ndarray | None, jit_compile: bool) -> None:
        def judged(windows: np.ndarray) -> np.ndarray:
            padded = np.resize(windows, (COMPILED_GAPS, *windows.shape[1:])) if jit_compile else windows
            return infer(model, padded[None], None, jit_compile)[0, : len(windows)]

        outputs = in_blocks(judged, gaps.windows, COMPILED_GAPS if jit_compile else len(gaps.windows))
        self.gaps, odds, self.moves = gaps, outputs[..., 0], outputs[..., 1]
        if classes is not None:
            odds[classes[gaps.rows] != classes[gaps.others], :, JOIN] = -np.inf
        is_likely = odds > LEAST_ODDS
        self.best = (odds + PREFERENCES).argmax(axis=-1)
        self.farthest = KNOTS[np.logical_and.accumulate(is_likely[:, 1:].any(axis=-1), axis=1).sum(axis=1)]

    def depths(self, gaps: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Between two knots, it follows the nearer one's proposal."""
        below = np.minimum(shares // KNOTS[1], len(KNOTS) - 2).astype(int)
        onward = shares / KNOTS[1] - below
        chosen = self.best[gaps, np.maximum(below + (onward > 0.5), 1)]
        moves = (1 - onward) * self.moves[gaps, below, chosen] + onward * self.moves[gaps, below + 1, chosen]
        moves = (moves * self.gaps.roughness[gaps]).clip(-FARTHEST_MOVE, FARTHEST_MOVE)
        return shares * self.gaps.slopes[gaps, chosen] + moves
