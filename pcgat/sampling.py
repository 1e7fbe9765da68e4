"""From a cloud of any size to a model's input, the same way in training, in prediction and when served.

A method that takes `xp` runs in NumPy, or with `GRAPH` in a served graph.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pcgat.conventions import upright_order
from pcgat.settings import UP_AXES, SamplingSettings
from pointcore.geometry.arrays import NUMPY
from pointcore.geometry.clouds import normalised
from pointcore.geometry.scans import NEIGHBOURS, are_strays, radii_among, valid_rows
from pointcore.io.cloud import PointCloud, is_text
from pointcore.io.colours import white_of
from pointcore.io.names import COLOUR, NORMAL, find, meaning
from pointcore.messages.errors import InputError
from pointcore.settings.fields import setting

MIN_POINTS = 8
# Farthest-point sampling starts from a random subset this many times its result, to bound its time.
CANDIDATES = 8
# This many of those tell a cloud's usual density.
USUAL_SAMPLE = 64
# A cloud is tested for strays if a point's neighbourhood is this many times the usual size.
SUSPECT = 3
PRIME = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class Sampling(SamplingSettings):
    """How a model's input is drawn. The fields are the models' arguments of the same names."""

    up_axis: str = setting("y", "What was up in training.", choices=UP_AXES, cached=True)
    colour_range: int | None = setting(
        None,
        "The brightest colour in training: 1, 255 or 65535. A cloud's are scaled to it.",
        least=1,
        cached=True,
    )

    @property
    def colour_channels(self) -> list[int]:
        return [3 + number for number, name in enumerate(self.attributes) if meaning(name) in COLOUR]

    def table(self, cloud: PointCloud, source: str) -> np.ndarray:
        """Returns a cloud as `(N, channels)` float64 rows."""
        columns = []
        for wanted in self.attributes:
            if (name := find(cloud.attributes, wanted)) is None:
                raise InputError(
                    f"{source} has no attribute {wanted!r}, only {', '.join(cloud.attributes) or 'x, y, z'}."
                )
            if is_text(cloud.attributes[name]):
                raise InputError(f"{source} has text for {wanted!r}, which must be numbers.")
            columns.append(cloud.attributes[name])
        return np.column_stack([cloud.points, *columns]) if columns else cloud.points

    def pool(self, points: Any, source: str, xp: Any = NUMPY) -> tuple[Any, Any]:
        """Returns a cloud's valid rows, and evenly spread rows among them that are not strays.

        The latter are in a random order, which does not depend on the cloud's own.
        """
        valid = valid_rows(points, xp)
        distinct = xp.take(valid, xp.distinct_rows(xp.take(points, valid))[0])
        found = f"{len(distinct)} distinct, valid points" if xp is NUMPY else "too few points"
        distinct = xp.require(
            xp.count(distinct) >= MIN_POINTS,
            f"{source} has {found}, and a shape needs {MIN_POINTS}.",
            distinct,
        )
        points = xp.take(points, distinct)
        candidates = _shuffled(xp.arange(xp.count(distinct)), xp)[: CANDIDATES * self.pool_size]
        picks = self._thinned(points, candidates, xp)
        candidates, picks = xp.cond(
            xp.count(picks) > NEIGHBOURS,
            lambda: self._without_strays(points, candidates, picks, xp),
            lambda: (candidates, picks),
        )
        pool = xp.cond(xp.count(picks) < xp.count(candidates), lambda: _shuffled(picks, xp), lambda: picks)
        return valid, xp.take(distinct, pool)

    def inputs(self, rows: Any, up_axis: str, source: str, xp: Any = NUMPY) -> Any:
        """Returns float32 rows as the model takes them: upright, at radius 1, with its range of colour."""
        columns = [rows[:, number] for number in range(3 + len(self.attributes))]
        for number, name in enumerate(self.attributes, 3):
            message = f"{source} has values of {name!r} that are not finite."
            columns[number] = xp.require(xp.all(xp.isfinite(columns[number])), message, columns[number])
        if self.colour_range and self.colour_channels:
            colours = xp.take(rows, self.colour_channels, 1)
            # Colours below 0 follow no file's scale, and stay as they are.
            white = xp.where(xp.min(colours) < 0, self.colour_range, white_of(xp.max(colours), xp))
            factor = self.colour_range / xp.cast(white, "float64")
            for number in self.colour_channels:
                columns[number] = columns[number] * factor
        order = upright_order(up_axis, self.up_axis)
        parts = [xp.take(normalised(rows[:, :3], xp), order, 1), *(column[:, None] for column in columns[3:])]
        if self.attributes[:3] == NORMAL:
            normals = xp.take(xp.concatenate(parts[1:4], 1), order, 1)
            parts[1:4] = [normals / xp.maximum(xp.norm(normals), 1e-12)[:, None]]
        return xp.cast(xp.concatenate(parts, 1), "float32")

    @property
    def pool_size(self) -> int:
        return self.num_points * self.oversampling

    def _thinned(self, points: Any, rows: Any, xp: Any) -> Any:
        """Returns the rows that farthest-point sampling picks, in its order, or all if they are few."""

        def farthest() -> Any:
            return xp.take(rows, xp.farthest_points(xp.take(points, rows), self.pool_size))

        return xp.cond(xp.count(rows) > self.pool_size, farthest, lambda: rows)

    def _without_strays(self, points: Any, candidates: Any, rows: Any, xp: Any) -> tuple[Any, Any]:
        """Returns the candidates that are no strays, and the picks among those.

        Farthest-point sampling picks every stray that matters, so only its picks need the test. It picks
        them early, so a look at its first picks spares a clean cloud the rest.
        """
        cloud, picks = xp.take(points, candidates), xp.take(points, rows)
        early = xp.where(
            xp.count(rows) < xp.count(candidates), xp.count(rows) // CANDIDATES + 1, xp.count(rows)
        )
        radii = radii_among(cloud, xp.concatenate([cloud[:USUAL_SAMPLE], picks[:early]], 0), xp)
        usual = xp.median(radii[:-early])

        def tested() -> tuple[Any, Any]:
            neighbours = xp.nearest(picks, picks, NEIGHBOURS + 1)[1][:, 1:]
            strays = are_strays(picks, radii_among(cloud, picks, xp), neighbours, usual, xp)
            return xp.cond(xp.any(strays), lambda: sample_again(strays), lambda: (candidates, rows))

        def sample_again(strays: Any) -> tuple[Any, Any]:
            # Strays may come in small groups, of which one was picked.
            by_a_stray = xp.take(strays, xp.nearest(picks, cloud, 1)[1][:, 0])
            kept = _shuffled(xp.sort(xp.take(candidates, xp.flatnonzero(~by_a_stray))), xp)
            return kept, self._thinned(points, kept, xp)

        return xp.cond(xp.max(radii) > SUSPECT * usual, tested, lambda: (candidates, rows))


def _shuffled(rows: Any, xp: Any) -> Any:
    """Sorts by random-looking keys, which NumPy and a graph compute alike."""
    keys = xp.cast(xp.arange(xp.count(rows)), "int64")
    for constant in (1_103_515_245, 1_664_525, 22_695_477):
        keys = ((keys + 12_345) * constant) % PRIME
        keys = (keys * keys) % PRIME
    return xp.take(rows, xp.argsort(keys))
