"""The operations of `pointcore.geometry.arrays`, for one cloud in a served graph."""

from typing import Any

import tensorflow as tf

from pointcore.export.requests import require
from pointcore.ops.neighbours import knn
from pointcore.ops.sampling import farthest_point_sample

# The median of this many points is a centre that a stray cannot move.
CENTRE_POINTS = 9
SAME_IN_TENSORFLOW = {
    **{
        name: getattr(tf, f"reduce_{name}")
        for name in ("all", "any", "logsumexp", "max", "mean", "min", "sum")
    },
    **{name: getattr(tf, name) for name in ("cast", "cond", "cumsum", "maximum", "minimum", "pad")},
    **{
        name: getattr(tf, name)
        for name in ("argmax", "exp", "floor", "reshape", "sort", "stack", "transpose", "where")
    },
    "arange": tf.range,
    "concatenate": tf.concat,
    "cross": tf.linalg.cross,
    "isfinite": tf.math.is_finite,
    "log": tf.math.log,
    "require": require,
    "softmax": tf.nn.softmax,
}


class _GraphArrays:
    """Each operation does as that of `NUMPY` does. Rows are int32."""

    def __init__(self) -> None:
        vars(self).update(SAME_IN_TENSORFLOW)

    @staticmethod
    def count(values: tf.Tensor) -> tf.Tensor:
        return tf.shape(values)[0]

    @staticmethod
    def take(values: tf.Tensor, rows: Any, axis: int = 0) -> tf.Tensor:
        return tf.gather(values, rows, axis=axis)

    @staticmethod
    def flatnonzero(mask: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.where(mask)[:, 0], tf.int32)

    @staticmethod
    def bincount(groups: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(weights, groups, tf.size(groups))

    @staticmethod
    def groups(keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        distinct, places = tf.unique(keys)
        order = tf.argsort(distinct)
        return tf.size(distinct), tf.gather(tf.math.invert_permutation(order), places)

    group_sums = staticmethod(tf.math.unsorted_segment_sum)
    group_minima = staticmethod(tf.math.unsorted_segment_min)

    @staticmethod
    def histograms(numbers: tf.Tensor, bins: int) -> tf.Tensor:
        return tf.math.bincount(numbers, minlength=bins, maxlength=bins, axis=-1)

    @staticmethod
    def argsort(values: tf.Tensor) -> tf.Tensor:
        return tf.argsort(values, stable=True)

    @staticmethod
    def norm(vectors: tf.Tensor) -> tf.Tensor:
        return tf.norm(vectors, axis=-1)

    @staticmethod
    def singular_values(matrices: tf.Tensor) -> tf.Tensor:
        return tf.linalg.svd(matrices, compute_uv=False)

    @staticmethod
    def median(values: tf.Tensor) -> tf.Tensor:
        """Along the last axis."""
        ordered, count = tf.sort(values), tf.shape(values)[-1]
        return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2

    @classmethod
    def median_at(cls, values: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return cls.median(tf.gather(values, rows))

    @classmethod
    def nearest(cls, points: tf.Tensor, queries: tf.Tensor, k: int) -> tuple[tf.Tensor, tf.Tensor]:
        """With fewer than `k` points, the nearest is repeated."""
        centre, count = cls.median(tf.transpose(points[:CENTRE_POINTS])), tf.shape(points)[0]
        known, asked = (tf.cast(cloud - centre, tf.float32)[None] for cloud in (points, queries))
        known = tf.ensure_shape(tf.pad(known, [[0, 0], [0, tf.maximum(k - count, 0)], [0, 0]]), [1, None, 3])
        rows = knn(known, k, tf.ensure_shape(asked, [1, None, 3]), lengths=count[None])[0]
        return cls.norm(tf.gather(points, rows) - queries[:, None]), rows

    @staticmethod
    def farthest_points(points: tf.Tensor, count: int) -> tf.Tensor:
        return farthest_point_sample(points[None], count)[0]

    @staticmethod
    def distinct_rows(points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        order = tf.range(tf.shape(points)[0])
        for axis in (2, 1, 0):
            order = tf.gather(order, tf.argsort(tf.gather(points[:, axis], order), stable=True))
        ordered = tf.gather(points, order)
        is_new = tf.concat([[True], tf.reduce_any(ordered[1:] != ordered[:-1], axis=1)], 0)
        places = tf.gather(tf.cumsum(tf.cast(is_new, tf.int32)) - 1, tf.math.invert_permutation(order))
        return tf.boolean_mask(order, is_new), places

    @staticmethod
    def components(links: tf.Tensor) -> tf.Tensor:
        """Passes the lowest number both ways along the links, until none changes."""
        count = tf.shape(links)[0]

        def spread(groups: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            pulled = tf.minimum(groups, tf.reduce_min(tf.gather(groups, links), axis=1))
            pushed = tf.math.unsorted_segment_min(pulled[:, None] + 0 * links, links, count)
            return tf.ensure_shape(tf.minimum(pulled, pushed), groups.shape), groups

        start = (tf.range(count), tf.range(count) - 1)
        return tf.while_loop(lambda new, old: tf.reduce_any(new != old), spread, start)[0]


GRAPH: Any = _GraphArrays()
