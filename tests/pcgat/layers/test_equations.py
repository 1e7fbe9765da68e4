"""Each fast layer against the paper's literal form, in values and gradients."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from pcgat.layers import EFFM, GAFM, KNN, AGConv
from pcgat.layers.moments import RADII, local_moments
from pointcore.backend import keras
from tests.helpers import assert_same_values_and_gradients, largest_tensor, normal, randomise
from tests.reference import pcgat as literal

# More points than one block of GAFM's rows, and not a multiple of it.
POINTS, FEATURES = normal(2, 150, 3), normal(2, 150, 6)
NEIGHBOURS = KNN(5)(POINTS)
modes = pytest.mark.parametrize(("training", "jit"), [(False, False), (True, True)])
revisions = pytest.mark.parametrize("revision", [1, 2])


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
@revisions
def test_gafm(revision, training, jit):
    layer = GAFM(7, revision=revision)
    fast, slow = (
        lambda x, points: layer(x, NEIGHBOURS, points=points, training=training),
        lambda x, points: literal.gafm(layer, x, NEIGHBOURS, points, training),
    )
    check(layer, fast, slow, [FEATURES, POINTS], jit)


@pytest.mark.parametrize("scale", [1, 200])
@revisions
def test_gafm_weights_do_not_overflow_on_a_large_cloud(revision, scale):
    layer, points = GAFM(7, revision=revision), POINTS * scale + 500
    _, weights = layer(points, NEIGHBOURS, return_weights=True)
    expected = np.mean(literal.global_weights(layer, points), axis=1)
    assert_allclose(weights, expected, atol=2e-3 * expected.max())


def test_gafm_gives_each_point_its_own_context():
    points = POINTS / np.linalg.norm(POINTS, axis=-1).max()
    output, weights = GAFM(8)(points, NEIGHBOURS, return_weights=True)
    distances = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1)
    assert np.mean(weights[distances < 0.3]) > 5 * np.mean(weights[distances > 1])
    assert np.std(output[..., :8], axis=1).mean() > 0.05 * np.std(output[..., 8:], axis=1).mean()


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
@revisions
def test_effm(revision, training, jit):
    layer = EFFM(7, 4, revision=revision)
    fast, slow = (
        lambda *maps: layer(list(maps), training=training),
        lambda *maps: literal.effm(layer, maps, training),
    )
    check(layer, fast, slow, [FEATURES, POINTS], jit)


def test_effm_learns_to_reconstruct_its_input():
    keras.utils.set_random_seed(0)
    layer, inputs = EFFM(12), keras.Input((None, 6))
    model = keras.Model(inputs, layer([inputs]))
    model.compile(keras.optimizers.Adam(0.02), loss=lambda _, output: 0 * tf.reduce_mean(output))
    losses = [model.train_on_batch(FEATURES, FEATURES) for _ in range(60)]
    assert losses[0] == pytest.approx(0.1)  # The back-projection starts at zero.
    assert np.std(literal.error_of(layer, tf.constant(FEATURES), True)) < 0.4 * np.std(FEATURES)


def test_moments_are_those_of_each_weighted_neighbourhood():
    points = POINTS / np.linalg.norm(POINTS, axis=-1).max()
    found = local_moments(tf.constant(points), None).numpy()
    assert_allclose(found[..., -1], np.linalg.norm(points, axis=-1), atol=1e-4)
    for row in (0, 77, 149):
        cloud, own = points[1].astype(float), found[1, row, :-1].reshape(14, len(RADII))
        for radius, features in zip(RADII, own.T, strict=True):
            weights = (1 - np.sum((cloud - cloud[row]) ** 2, axis=1) / radius**2).clip(0)
            offset = (np.average(cloud, 0, weights) - cloud[row]) / radius
            covariance = np.cov(cloud.T / radius, aweights=weights, bias=True)
            a, b, c = np.linalg.eigvalsh(covariance)
            powers = np.array([a * b + a * c + b * c, a * b * c, offset @ offset]) + 1e-6
            expected = [np.log(weights.mean()), a + b + c, *powers ** [1 / 2, 1 / 3, 1 / 2], *offset]
            assert_allclose(
                features, [*expected, *covariance[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]], atol=2e-4
            )
