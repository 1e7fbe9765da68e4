"""The files of a folder as tiles of one surface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pointcore import io
from pointcore.geometry.clouds import finite_rows, search_tree
from pointcore.io.cloud import PointCloud
from pointcore.io.crs import as_crs
from pointcore.messages.errors import InputError
from pointcore.surveys.boxes import Box

# A tile counts as at most this many times as sparse as the survey's usual one. Its box may be mostly empty.
SPARSEST = 4
# A header's box may miss the points by this share of its size.
SLACK = 0.01


@dataclass(frozen=True)
class Tile:
    """One file of a survey.

    Attributes:
        buffer: How far beyond its box it reads its neighbours' points.
        neighbours: The tiles that have such points, or that may own its new ones.
    """

    path: Path
    box: Box
    buffer: float = 0
    neighbours: tuple["Tile", ...] = ()

    def owns(self, points: np.ndarray) -> np.ndarray:
        """A place belongs to the nearest box, and to the smallest if several hold it."""
        own = self.box.distances(points)
        is_owned = np.ones(len(points), bool)
        for other in self.neighbours:
            wins_ties = (self.box.area, self.path.as_posix()) < (other.box.area, other.path.as_posix())
            is_owned &= (np.less_equal if wins_ties else np.less)(own, other.box.distances(points))
        return is_owned

    def check_box(self, points: np.ndarray) -> None:
        found = Box.around(points)
        if self.box.distances(np.array(found)).max() > SLACK * (self.box.high - self.box.low).max():
            raise InputError(
                f"{self.path} has points outside the bounds in its header, by which `tiles` finds its "
                "neighbours: write the file again."
            )

    def buffers(
        self, like: PointCloud, columns: Sequence[str] | None, notes: list[str]
    ) -> Iterator[PointCloud]:
        """Yields the neighbours' points around this tile, with the attributes of `like`, which is its own."""
        for other in self.neighbours:
            try:
                for chunk in io.read_chunks(other.path, columns):
                    yield _conformed(
                        chunk.take(np.flatnonzero(self.box.widened(self.buffer).holds(chunk.points))), like
                    )
            except InputError:  # Its own turn will say why.
                notes.append(
                    f"{self.path} was done without its neighbour {other.path}, which cannot be read."
                )


def _conformed(cloud: PointCloud, like: PointCloud) -> PointCloud:
    """An attribute that the cloud lacks, or has in another type, comes from `like`'s nearest point."""
    attributes = {
        name: cloud.attributes[name]
        for name, values in like.attributes.items()
        if name in cloud.attributes and cloud.attributes[name].dtype == values.dtype
    }
    if len(attributes) < len(like.attributes):
        rows = finite_rows(like.points)
        attributes = (
            like.take(rows[search_tree(like.points[rows]).query(cloud.points)[1]]).attributes | attributes
        )
    return replace(like, points=cloud.points, attributes=attributes, faces=None)


def find_tiles(
    files: Sequence[Path], spacings: float, least: float, columns: Sequence[str] | None, stated_crs: Any
) -> dict[Path, Tile]:
    """Leaves out a file that cannot be read, or is empty.

    Args:
        spacings, least: A buffer's width in point spacings, and the least in the unit of x.
        stated_crs: Takes the place of every file's own.
    """
    tiles, counts, first = [], [], None
    for path in files:
        try:
            box, count, crs = _head(path, columns)
        except InputError:
            continue
        if count:
            first = first or (path, crs)
            if not stated_crs and crs != first[1]:
                names = [each.name if each else "none" for each in (first[1], crs)]
                raise InputError(
                    f"{first[0]} and {path} have different coordinate systems, {names[0]} and {names[1]}, so "
                    "they are not tiles of one survey. Give `--crs` if they are truly the same."
                )
            tiles.append(Tile(path.absolute(), box))
            counts.append((path, count))
    if not tiles:
        return {}
    lows, highs = np.array([tile.box for tile in tiles]).transpose(1, 0, 2)
    own = np.sqrt(np.prod(highs - lows, axis=1) / [count for _, count in counts])
    usual, side = np.median(own), np.median((highs - lows).max(axis=1))
    buffers = np.maximum(spacings * own.clip(usual, SPARSEST * usual), min(least, side))
    found = {}
    for (path, _), tile, buffer in zip(counts, tiles, buffers, strict=True):
        gaps = np.maximum(lows - tile.box.high, tile.box.low - highs).max(axis=1)
        near = [tiles[each] for each in np.flatnonzero(gaps <= buffer) if tiles[each] is not tile]
        found[path] = replace(tile, buffer=buffer, neighbours=tuple(near))
    return found


def _head(path: Path, columns: Sequence[str] | None) -> tuple[Box, int, Any]:
    """Returns a file's bounds, its number of points and its coordinate system. Only LAS states the bounds."""
    if head := io.read_head(path):
        return Box(head.low[:2], head.high[:2]), head.points, as_crs(head.crs)
    cloud = io.read(path, columns)
    return Box.around(cloud.points), len(finite_rows(cloud.points)), as_crs(cloud.crs)
