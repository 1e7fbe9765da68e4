"""Cleaning a cloud gives the same rows in NumPy and in a served graph."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_array_equal

from pcgat.sampling import Sampling
from pointcore.export.arrays import GRAPH
from tests.helpers import sphere

SAMPLING = Sampling(num_points=200)


@pytest.fixture(scope="module")
def in_graph():
    spec = tf.TensorSpec((None, 3), tf.float64)
    return tf.function(
        lambda points: SAMPLING.pool(points, "A cloud", GRAPH), input_signature=[spec], autograph=False
    )


@pytest.mark.parametrize("count", [10, 150, 1200, 5000])
@pytest.mark.parametrize("dirt", ["none", "no returns", "strays", "a huddle", "haze"])
def test_no_dirt_is_sampled(in_graph, count, dirt):
    rng, clean = np.random.default_rng(count), np.add(sphere(count), [4, 0, 0])
    added = {
        "none": np.empty((0, 3)),
        "no returns": np.zeros((200, 3)),
        "strays": 20 * sphere(3, 1),
        "a huddle": 0.001 * sphere(4, 1) + [4, 9, 0],
        "haze": 40 * sphere(count // 25, 1) * rng.uniform(0.5, 1, (count // 25, 1)),
    }[dirt if count > 10 else "none"]
    cloud = np.vstack([clean, added])
    valid, pool = SAMPLING.pool(cloud, "The cloud")
    assert pool.max() < count and len(pool) == min(count, 200)
    if len(cloud) <= 8 * 200:  # All of it is looked at, so the dirt changes nothing.
        assert_array_equal(pool, SAMPLING.pool(clean, "The cloud")[1])
    for served, own in zip(in_graph(cloud), (valid, pool), strict=True):
        assert_array_equal(served, own)
