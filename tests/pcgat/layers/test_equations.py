"""Each fast layer against the paper's literal form, in values and gradients."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from pcgat.layers import EFFM, GAFM, KNN, AGConv
from tests.helpers import assert_same_values_and_gradients, largest_tensor, normal, randomise
from tests.reference import pcgat as literal

# More points than one block of GAFM's rows, and not a multiple of it.
POINTS, FEATURES = normal(2, 150, 3), normal(2, 150, 6)
NEIGHBOURS = KNN(5)(POINTS)
modes = pytest.mark.parametrize(("training", "jit"), [(False, False), (True, True)])


def check(layer, fast, slow, inputs, jit):
    fast(*map(tf.constant, inputs))
    randomise(layer)
    # Batch statistics cancel a bias's gradient, so what is left of it is mostly rounding.
    assert_same_values_and_gradients(fast, slow, inputs, layer.trainable_weights, jit, least=1)


@modes
@pytest.mark.parametrize("options", [{}, {"linear_edges": True}, {"batch_norm": False}], ids=str)
def test_agconv(options, training, jit):
    layer = AGConv(7, **options)
    fast, slow = (
        lambda x: layer(x, NEIGHBOURS, training=training),
        lambda x: literal.agconv(layer, x, NEIGHBOURS, training),
    )
    check(layer, fast, slow, [FEATURES], jit)


def test_agconv_weights_are_a_softmax_over_neighbours():
    _, weights = AGConv(7)(FEATURES, NEIGHBOURS, return_weights=True)
    assert weights.shape == (2, 150, 5) and np.ptp(weights) > 0.1
    assert_allclose(np.sum(weights, axis=-1), 1, rtol=1e-5)


@modes
def test_gafm(training, jit):
    layer = GAFM(7)
    fast, slow = (
        lambda x, points: layer(x, NEIGHBOURS, points=points, training=training),
        lambda x, points: literal.gafm(layer, x, NEIGHBOURS, points, training),
    )
    check(layer, fast, slow, [FEATURES, POINTS], jit)


@pytest.mark.parametrize("scale", [1, 200])
def test_gafm_weights_do_not_overflow_on_a_large_cloud(scale):
    layer, points = GAFM(7), POINTS * scale + 500
    _, weights = layer(points, NEIGHBOURS, return_weights=True)
    assert_allclose(weights, literal.global_weights(layer, points), atol=2e-3)


def test_gafm_holds_no_tensor_over_all_pairs_forward_or_backward():
    layer, cloud, neighbours = GAFM(8), tf.zeros((2, 4000, 3)), tf.zeros((2, 4000, 4), tf.int32)
    layer.build(cloud.shape)

    @tf.function(jit_compile=True, autograph=False)
    def gradients(cloud, neighbours):
        with tf.GradientTape() as tape:
            tape.watch(cloud)
            output = layer(cloud, neighbours)
        return tape.gradient(output, [cloud, *layer.trainable_weights])

    assert 4000 < largest_tensor(gradients, cloud, neighbours) < 4000**2 / 10


@modes
def test_effm(training, jit):
    layer = EFFM(7)
    fast, slow = (
        lambda *maps: layer(list(maps), training=training),
        lambda *maps: literal.effm(layer, maps, training),
    )
    check(layer, fast, slow, [FEATURES, POINTS], jit)
