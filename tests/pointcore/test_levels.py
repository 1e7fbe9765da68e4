"""The layers that go down to fewer points, search a ball, and come back up."""

import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

from gcnma import layers, ops
from tests.helpers import assert_same_values_and_gradients, normal
from tests.reference import ops as literal

POINTS, QUERIES, FEATURES = normal(2, 30, 3), normal(2, 50, 3), normal(2, 30, 5)


def test_sampling_keeps_each_points_features():
    points, features = layers.FarthestPointSampling(8)(POINTS, FEATURES)
    rows = ops.farthest_point_sample(POINTS, 8).numpy()[..., None]
    assert_array_equal(points, np.take_along_axis(POINTS, rows, 1))
    assert_array_equal(features, np.take_along_axis(FEATURES, rows, 1))


def test_interpolation_is_the_inverse_square_mean_of_the_nearest():
    squares = literal.squared_distances(QUERIES, POINTS).numpy()
    weights = (squares <= np.sort(squares)[..., 2:3]) / squares
    weights /= weights.sum(-1, keepdims=True)
    layer = layers.FeatureInterpolation()
    assert_same_values_and_gradients(
        lambda f: layer(f, POINTS, QUERIES), lambda f: tf.matmul(weights, f), [FEATURES]
    )
    assert_allclose(layer(FEATURES, POINTS, POINTS), FEATURES, atol=1e-6)


def test_a_radius_search_finds_the_nearest_that_are_inside_and_counts_them():
    found, counts = map(np.asarray, ops.radius_search(POINTS, 1.0, 6, QUERIES, return_counts=True))
    squares = literal.squared_distances(QUERIES, POINTS).numpy()
    assert_array_equal(counts, (squares <= 1).sum(-1).clip(max=6))
    nearest = np.argsort(squares)[..., :6]
    assert_array_equal(found, np.where(np.arange(6) < counts[..., None], nearest, nearest[..., :1]))
    assert {0, 6} <= set(counts.ravel())
    assert ops.radius_search(POINTS, 99, 6, lengths=[4, 30], return_counts=True)[1][
        :, 0
    ].numpy().tolist() == [4, 6]
