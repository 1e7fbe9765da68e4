"""Array operations in NumPy. `pointcore.export.arrays` has the same ones for a graph.

Code that takes these as its `xp` is written once, and serves both the library and a SavedModel.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp, softmax

from pointcore.geometry.clouds import distinct_rows, farthest_points, search_tree
from pointcore.messages.errors import InputError

ROWS_AT_A_TIME = 1 << 17
# Starting threads takes longer than fewer queries do.
THREADED_QUERIES = 4096


class _NumpyArrays:
    """NumPy's own functions, and these."""

    count = staticmethod(len)
    distinct_rows = staticmethod(distinct_rows)
    farthest_points = staticmethod(farthest_points)

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    @staticmethod
    def take(values: np.ndarray, rows: Any, axis: int = 0) -> np.ndarray:
        return np.take(values, rows, axis)

    @staticmethod
    def cast(values: Any, dtype: str) -> np.ndarray:
        return np.asarray(values, dtype)

    @staticmethod
    def argsort(values: np.ndarray) -> np.ndarray:
        return np.argsort(values, kind="stable")

    @staticmethod
    def norm(vectors: np.ndarray) -> np.ndarray:
        return np.linalg.norm(vectors, axis=-1)

    @staticmethod
    def softmax(logits: np.ndarray) -> np.ndarray:
        return softmax(logits, axis=-1)

    @staticmethod
    def logsumexp(logits: np.ndarray, axis: int) -> np.ndarray:
        return logsumexp(logits, axis)

    @staticmethod
    def histograms(numbers: np.ndarray, bins: int) -> np.ndarray:
        """Returns how often each number below `bins` occurs in each row."""
        cells = numbers + bins * np.arange(len(numbers))[:, None]
        return np.bincount(cells.ravel(), minlength=len(numbers) * bins).reshape(-1, bins)

    @staticmethod
    def groups(keys: np.ndarray) -> tuple[int, np.ndarray]:
        """Returns the number of distinct keys, and each key's rank among those."""
        distinct, ranks = np.unique(keys, return_inverse=True)
        return len(distinct), ranks

    @staticmethod
    def group_sums(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        return np.bincount(groups, values, count)

    @staticmethod
    def group_minima(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        least = np.full(count, np.inf)
        np.minimum.at(least, groups, values)
        return least

    @staticmethod
    def singular_values(matrices: np.ndarray) -> np.ndarray:
        return np.linalg.svd(matrices, compute_uv=False)

    @staticmethod
    def cond(condition: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
        return if_true() if condition else if_false()

    @staticmethod
    def require(condition: Any, message: str, value: Any) -> Any:
        """Returns `value`, or refuses the input."""
        if not condition:
            raise InputError(message)
        return value

    @staticmethod
    def nearest(points: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the distances to each query's nearest points, and their rows: `k`, or all there are."""
        workers = -1 if len(queries) > THREADED_QUERIES else 1
        return search_tree(points).query(queries, range(1, min(k, len(points)) + 1), workers=workers)

    @staticmethod
    def median_at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Returns the median of the values at each `(N, k)` list of rows."""
        chunks = np.array_split(rows, len(rows) // ROWS_AT_A_TIME + 1)
        return np.concatenate([np.median(values[chunk], axis=1) for chunk in chunks])

    @staticmethod
    def components(links: np.ndarray) -> np.ndarray:
        """Returns a number below N for each node's group, where node i is linked to the nodes `links[i]`."""
        # SciPy 1.11 reads only 32-bit indices here.
        starts = np.repeat(np.arange(len(links), dtype=np.int32), links.shape[1])
        graph = coo_array((np.ones(links.size), (starts, links.ravel().astype(np.int32))), (len(links),) * 2)
        return connected_components(graph, directed=False)[1]


NUMPY = _NumpyArrays()
