"""Distances between clouds.

Each takes `(batch, N, channels)` and `(batch, M, channels)` and returns `(batch,)`. For padded batches,
`lengths` is a pair `(a_lengths, b_lengths)`, either of which may be None, or one `(batch,)` array for both.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from pointcore.messages.errors import InputError, one_of, within
from pointcore.ops.neighbours import gather
from pointcore.ops.normals import estimate_normals
from pointcore.ops.padding import fill_padding, mean_over_points
from pointcore.ops.search import search
from pointcore.ops.tensors import TensorLike, as_cloud, as_cloud_pair

DIRECTIONS = ("both", "a_to_b", "b_to_a")


@dataclass
class Matches:
    """Each point of one cloud, paired with its nearest point of another."""

    nearest: tf.Tensor
    offsets: tf.Tensor
    lengths: TensorLike | None

    def distances(self, squared: bool = True) -> tf.Tensor:
        squares = tf.reduce_sum(tf.square(self.offsets), axis=-1)
        if squared:
            return squares
        coincide = tf.cast(squares == 0, squares.dtype)  # The root has no finite slope there.
        return tf.sqrt(squares + coincide) * (1 - coincide)

    def plane_distances(self, normals: tf.Tensor) -> tf.Tensor:
        """Returns each point's distance from the tangent plane at its match, given those `normals`."""
        return abs(tf.reduce_sum(self.offsets * gather(normals, self.nearest), axis=-1))

    def nan_if_broken(self) -> tf.Tensor:
        """Returns `(batch,)` zeros or NaN, to add to a result that would lose a NaN, as XLA's maximum may."""
        return _nan_if_broken(self.offsets)[:, 0, 0]

    def mean(self, values: tf.Tensor) -> tf.Tensor:
        return mean_over_points(values, self.lengths)


def match(
    a: TensorLike, b: TensorLike, lengths: TensorLike | None = None, direction: str = "both"
) -> list[Matches]:
    """Returns the matches from `a` to `b`, from `b` to `a`, or both in that order.

    The search has no gradient: only the offsets to the winners are differentiated.
    """
    one_of("direction", direction, DIRECTIONS)
    a, b = as_cloud_pair(("a", "b"), a, b)
    a_lengths, b_lengths = _split(lengths)
    sides = [(fill_padding(a, a_lengths), a_lengths), (fill_padding(b, b_lengths), b_lengths)]
    ways = {"both": [sides, sides[::-1]], "a_to_b": [sides], "b_to_a": [sides[::-1]]}
    matches = []
    for (source, source_lengths), (target, target_lengths) in ways[direction]:
        nearest = search(target, source, 1, target_lengths)[..., 0]
        # The search passes over a NaN, which must still show in the result.
        offsets = source - gather(target, nearest) + _nan_if_broken(target)
        matches.append(Matches(nearest, offsets, source_lengths))
    return matches


def _nan_if_broken(cloud: tf.Tensor) -> tf.Tensor:
    """Returns `(batch, 1, 1)`: NaN for a cloud that holds one, and 0 for any other."""
    broken = tf.reduce_any(tf.math.is_nan(cloud), axis=[1, 2], keepdims=True)
    return tf.where(broken, tf.constant(np.nan, cloud.dtype), tf.zeros((), cloud.dtype))


def chamfer_distance(
    a: TensorLike,
    b: TensorLike,
    lengths: TensorLike | None = None,
    *,
    squared: bool = True,
    direction: str = "both",
) -> tf.Tensor:
    """The mean squared distance to the other cloud's nearest point, summed over both directions (Eq 3).

    Args:
        squared: False averages plain distances.
        direction: "both", "a_to_b" or "b_to_a".
    """
    return tf.add_n([way.mean(way.distances(squared)) for way in match(a, b, lengths, direction)])


def hausdorff_distance(
    a: TensorLike,
    b: TensorLike,
    lengths: TensorLike | None = None,
    *,
    squared: bool = False,
    direction: str = "both",
) -> tf.Tensor:
    """The largest distance from a point of either cloud to the other's nearest (Eqs 4–5).

    Args:
        squared: True returns its square.
        direction: "both", "a_to_b" or "b_to_a".
    """
    ways = match(a, b, lengths, direction)
    distances = tf.concat([fill_padding(way.distances(squared), way.lengths) for way in ways], axis=1)
    return tf.reduce_max(distances, axis=1) + ways[0].nan_if_broken()


def f_score(a: TensorLike, b: TensorLike, threshold: float, lengths: TensorLike | None = None) -> tf.Tensor:
    """The harmonic mean of the shares of `a` and of `b` that lie within `threshold` of the other."""
    within("threshold", threshold, 0)
    ways = match(a, b, lengths)
    precision, recall = (
        way.mean(tf.cast(way.distances() <= threshold**2, way.offsets.dtype)) for way in ways
    )
    return tf.math.divide_no_nan(2 * precision * recall, precision + recall) + ways[0].nan_if_broken()


def normal_consistency(
    a: TensorLike,
    b: TensorLike,
    lengths: TensorLike | None = None,
    *,
    a_normals: TensorLike | None = None,
    b_normals: TensorLike | None = None,
) -> tf.Tensor:
    """The mean |cosine| between the normals of nearest points, over both directions. 1 is best.

    Args:
        a_normals, b_normals: Shaped as their clouds. Missing ones are estimated, with a gradient.
    """
    a, b = as_cloud_pair(("a", "b"), a, b)
    a_lengths, b_lengths = _split(lengths)
    normals = [unit_normals(a, a_normals, a_lengths), unit_normals(b, b_normals, b_lengths)]
    cosines = [
        way.mean(abs(tf.reduce_sum(own * gather(other, way.nearest), axis=-1))) + way.nan_if_broken()
        for way, own, other in zip(match(a, b, lengths), normals, normals[::-1], strict=True)
    ]
    return tf.add_n(cosines) / 2


def unit_normals(points: tf.Tensor, normals: TensorLike | None, lengths: TensorLike | None) -> tf.Tensor:
    """Returns the given normals at unit length, or estimated ones."""
    if normals is None:
        return estimate_normals(points, lengths=lengths)
    normals = tf.cast(as_cloud("normals", normals, 3), points.dtype)
    if not normals.shape.is_compatible_with(points.shape):
        raise InputError(f"Normals of shape {normals.shape} do not go with points of shape {points.shape}.")
    return tf.math.l2_normalize(fill_padding(normals, lengths), axis=-1)


def _split(lengths: TensorLike | None) -> tuple[TensorLike | None, TensorLike | None]:
    if isinstance(lengths, tuple | list) and len(lengths) == 2 and not np.isscalar(lengths[0]):
        return lengths[0], lengths[1]
    return lengths, lengths
