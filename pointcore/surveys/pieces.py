"""A file as pieces that each fit in memory, with a buffer of the points around each."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from pointcore import io
from pointcore.geometry.clouds import spread_rows
from pointcore.io.cloud import PointCloud
from pointcore.io.las import without_unused_colour
from pointcore.surveys.boxes import EVERYWHERE, Box
from pointcore.surveys.spool import Spool
from pointcore.surveys.tiles import Tile

# A file of up to this many pieces' points is one piece.
WHOLE = 2
# While one piece is indexed, on one core, the other keeps the network busy.
AT_A_TIME = 2
SAMPLED_IN_PIECE, MOST_SAMPLED = 5000, 500_000
ROWS_IN_CHUNK = 1 << 18
NEIGHBOURS_ROW = -1

Result = TypeVar("Result")


@dataclass(frozen=True)
class Cutting:
    """How a task wants a scan cut.

    Attributes:
        size: Points in a piece, without its buffer. Infinite keeps a file whole.
        buffer: The buffer's width, in point spacings.
        least_buffer: Its least width, in the unit of x.
    """

    size: float
    buffer: float
    least_buffer: float = 0


@dataclass
class Piece:
    """Part of a scan.

    Attributes:
        rows: The file's row of each point of `cloud`, or `NEIGHBOURS_ROW` for another tile's.
        box: The pieces' boxes cover the map once. The points outside it are the buffer.
        share: Of the work on the whole file.
    """

    number: int
    cloud: PointCloud
    rows: np.ndarray
    box: Box
    share: float

    @property
    def is_inside(self) -> np.ndarray:
        return np.ones(len(self.rows), bool) if self.box is EVERYWHERE else self.box.holds(self.cloud.points)

    @property
    def is_own(self) -> np.ndarray:
        """Marks the rows that this piece must write."""
        return self.is_inside & (self.rows != NEIGHBOURS_ROW)


class Pieces:
    """Reads a file, and gathers the rows that its pieces give back. A large LAS or LAZ file goes to disk.

    Args:
        scratch: The folder for that.
        adapt: Changes each cloud as it is read.

    Attributes:
        like: The file's attributes and header, with rows that span the range of every value.
        count: The file's rows.
        is_alone: The one piece is the file, with no neighbour's points.
        notes: What went wrong with a neighbour, a sentence each.
    """

    def __init__(
        self,
        path: Path,
        cutting: Cutting,
        tile: Tile | None,
        scratch: Path,
        columns: Sequence[str] | None,
        adapt: Callable[[PointCloud], PointCloud],
    ) -> None:
        head = None if columns else io.read_head(path)
        stated = head.points if head else 0
        is_large = stated > WHOLE * cutting.size
        self.is_alone = not is_large and tile is None
        self.folder, self.notes = scratch if is_large else None, list[str]()
        self.inputs, self.outputs, unsorted = (Spool(self.folder) for _ in range(3))
        try:
            if is_large:
                share = min(SAMPLED_IN_PIECE / cutting.size, MOST_SAMPLED / stated)
                self._read_large(map(adapt, io.read_chunks(path)), share, cutting, unsorted)
            else:
                self.like = adapt(io.read(path, columns))
                self.count, self.boxes = len(self.like), [(EVERYWHERE, EVERYWHERE)]
                unsorted.add(0, self.like, np.arange(self.count))
            chunks: Iterable[tuple[PointCloud, np.ndarray]] = unsorted.read(0)
            if tile:
                tile.check_box(self.like.points)
                buffers = tile.buffers(self.like, columns, self.notes)
                chunks = itertools.chain(
                    chunks, ((each, np.full(len(each), NEIGHBOURS_ROW)) for each in buffers)
                )
            self._sort(chunks)
        except BaseException:
            self.close()
            raise
        finally:
            unsorted.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def close(self) -> None:
        self.inputs.close()
        self.outputs.close()

    def map(self, work: Callable[[Piece], Result]) -> Iterator[Result]:
        """Yields what comes of each piece, in their order."""

        def run(number: int) -> Result:
            cloud, rows = self.inputs.joined(number)
            cloud = replace(self.like, points=cloud.points, attributes=cloud.attributes)
            return work(Piece(number, cloud, rows, self.boxes[number][0], 1 / len(self.boxes)))

        if len(self.boxes) == 1:
            yield run(0)
            return
        pool = ThreadPoolExecutor(AT_A_TIME)
        try:
            yield from pool.map(run, range(len(self.boxes)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def put(self, cloud: PointCloud, rows: np.ndarray) -> None:
        """Takes what some of the file's rows, in rising order, have become."""
        if self.folder is None:
            self.outputs.add(0, cloud, rows)
            return
        cuts = np.flatnonzero(np.diff(rows // ROWS_IN_CHUNK)) + 1
        for part in np.split(np.arange(len(rows)), cuts) if len(rows) else ():
            self.outputs.add(rows[part[0]] // ROWS_IN_CHUNK, cloud.take(part), rows[part])

    def in_order(self) -> Iterator[PointCloud]:
        """Yields all that was put, in the file's order."""
        for key in sorted(self.outputs.entries):  # type: ignore[type-var]
            cloud, rows = self.outputs.joined(key)
            order = np.argsort(rows, kind="stable")
            for start in range(0, len(order), ROWS_IN_CHUNK):
                yield cloud.take(order[start : start + ROWS_IN_CHUNK])

    def _read_large(self, chunks: Iterable[PointCloud], share: float, cutting: Cutting, spool: Spool) -> None:
        """Puts the file aside, and cuts the map by that share of its points."""
        samples, extremes, self.count = [], [], 0
        for chunk in chunks:
            spool.add(0, chunk, np.arange(self.count, self.count + len(chunk)))
            samples.append(chunk.take(spread_rows(len(chunk), int(len(chunk) * share))))
            extremes.append(chunk.take(_extreme_rows(chunk)))
            self.count += len(chunk)
        self.like = without_unused_colour(PointCloud.joined([*samples, *extremes]))
        plan = np.concatenate([sample.points[:, :2] for sample in samples])
        self.boxes = [
            (box, box.widened(_buffer(box, plan, self.count / len(plan), cutting)))
            for box in _cut(EVERYWHERE, plan, int(np.ceil(self.count / cutting.size / AT_A_TIME)) * AT_A_TIME)
        ]

    def _sort(self, chunks: Iterable[tuple[PointCloud, np.ndarray]]) -> None:
        for cloud, rows in chunks:
            cloud = replace(cloud, attributes={name: cloud.attributes[name] for name in self.like.attributes})
            extent = Box.around(cloud.points) if self.folder else EVERYWHERE
            for number, (_, wide) in enumerate(self.boxes):
                if wide is EVERYWHERE:
                    self.inputs.add(number, cloud, rows)
                elif (extent.low < wide.high).all() and (extent.high >= wide.low).all():
                    inside = np.flatnonzero(wide.holds(cloud.points))
                    self.inputs.add(number, cloud.take(inside), rows[inside])


def _extreme_rows(cloud: PointCloud) -> np.ndarray:
    columns = [np.nan_to_num(each) if each.dtype.kind == "f" else each for each in cloud.columns().values()]
    return np.unique([[each.argmin(), each.argmax()] for each in columns])


def _cut(box: Box, sample: np.ndarray, count: int) -> list[Box]:
    """Splits across the widest axis, into boxes with equal shares of the sample."""
    axis = int(sample.var(axis=0).argmax())
    cut = np.quantile(sample[:, axis], count // 2 / count)
    is_below = sample[:, axis] < cut
    if count == 1 or not is_below.any():
        return [box]
    below, above = box.halves(axis, cut)
    return _cut(below, sample[is_below], count // 2) + _cut(above, sample[~is_below], count - count // 2)


def _buffer(box: Box, sample: np.ndarray, stands_for: float, cutting: Cutting) -> float:
    """Beside a far denser piece, it is narrowed until it holds no more points than the piece itself."""
    inside, outside = sample[box.holds(sample)], np.sort(box.distances(sample[~box.holds(sample)]))
    spacing = np.ptp(inside, axis=0).max() / np.sqrt(
        len(inside) * stands_for
    )  # A wall has no area on the map.
    return min(
        max(cutting.buffer * spacing, cutting.least_buffer),
        np.append(outside, np.inf)[min(len(inside), len(outside))],
    )
