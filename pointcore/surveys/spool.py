"""Clouds put aside on disk until they are needed."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pointcore.io.cloud import PointCloud

NO_ROWS = np.empty(0, np.int64)


class Spool:
    """Keeps clouds under keys, each with a number for every row. Threads may share it.

    Args:
        folder: Holds its file, which has no name and so outlives no kill. None keeps all in memory.
    """

    def __init__(self, folder: Path | None) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        self.file = tempfile.TemporaryFile(dir=folder) if folder else None  # noqa: SIM115
        self.entries: dict[Hashable, list[tuple[PointCloud, np.ndarray | int]]] = defaultdict(list)
        self.lock = threading.Lock()

    def add(self, key: Hashable, cloud: PointCloud, rows: np.ndarray = NO_ROWS) -> None:
        with self.lock:
            if self.file is None:
                self.entries[key].append((cloud, rows))
                return
            self.entries[key].append((cloud.take(NO_ROWS), self.file.seek(0, 2)))
            for array in (rows, cloud.points, *(cloud.attributes[name] for name in sorted(cloud.attributes))):
                np.save(self.file, array.astype(str) if array.dtype.hasobject else array, allow_pickle=False)

    def read(self, key: Hashable) -> Iterator[tuple[PointCloud, np.ndarray]]:
        """Yields what was added under a key, in that order."""
        for cloud, place in self.entries[key]:
            if self.file is None or isinstance(place, np.ndarray):
                yield cloud, np.asarray(place)
                continue
            with self.lock:
                self.file.seek(place)
                rows, points = np.load(self.file), np.load(self.file)
                stored = {name: np.load(self.file) for name in sorted(cloud.attributes)}
            yield replace(cloud, points=points, attributes=cloud.attributes | stored), rows

    def joined(self, key: Hashable) -> tuple[PointCloud, np.ndarray]:
        clouds, rows = zip(*self.read(key), strict=True)
        return PointCloud.joined(clouds), np.concatenate(rows)

    def close(self) -> None:
        self.entries.clear()
        if self.file:
            self.file.close()
