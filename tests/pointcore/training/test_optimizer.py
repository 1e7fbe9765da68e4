import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from pointcore.backend import built, keras
from pointcore.training.optimizer import Muon, Schedule
from tests.helpers import normal


def test_warm_up_then_constant():
    assert [float(Schedule(2.0, 3, None)(step)) for step in (0, 1, 3, 500)] == [0.5, 1, 2, 2]


def test_cosine_ends_at_zero():
    assert [float(Schedule(2.0, 0, 10)(step)) for step in (0, 5, 10, 11)] == pytest.approx(
        [2, 1, 0, 0], abs=1e-6
    )


def test_muon_steps_a_matrix_equally_in_every_direction_and_a_vector_as_adam_does():
    layer = built(keras.layers.Dense(9, kernel_initializer="zeros"), (None, 16))
    gradients = [tf.constant(normal(16, 9) * np.geomspace(1, 20, 9, dtype="f4")), tf.constant(normal(9))]
    Muon(0.1).apply_gradients(zip(gradients, layer.trainable_weights, strict=True))
    left, _, right = np.linalg.svd(gradients[0], full_matrices=False)
    assert_allclose(left.T @ layer.kernel.numpy() @ right.T / (-0.1 * 0.2 * 4), np.eye(9), atol=0.35)
    assert_allclose(layer.bias.numpy(), -0.1 * np.sign(gradients[1]), atol=1e-3)
