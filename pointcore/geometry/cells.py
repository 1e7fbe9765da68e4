"""Cuts a cloud into compact cells."""

from collections.abc import Iterator

import numpy as np


def equal_cells(points: np.ndarray, count: int, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Yields the rows of `count` cells of equal size, by splitting across the widest axis again and again."""
    rows = np.arange(len(points)) if rows is None else rows
    if count == 1:
        yield rows
        return
    cut, own = len(rows) * (count // 2) // count, points[rows]
    rows = rows[np.argpartition(own[:, own.var(axis=0).argmax()], cut)]
    yield from equal_cells(points, count // 2, rows[:cut])
    yield from equal_cells(points, count - count // 2, rows[cut:])
