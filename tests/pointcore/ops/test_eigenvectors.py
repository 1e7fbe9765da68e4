import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from pointcore.ops.eigenvectors import eigenvectors
from tests.helpers import assert_same_values_and_gradients, compiled

TURNS = np.concatenate([Rotation.random(200, 0).as_matrix(), Rotation.create_group("O").as_matrix()])
SPECTRA = [(1, 2, 4), (1, 2, 3), (0, 1, 1), (0, 0, 1), (1, 1, 1), (0, 0, 0), (1e-6, 1e-3, 1), (0, 0.9999, 1)]


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 2e-6), (np.float64, 1e-9)])
@pytest.mark.parametrize("jit", [False, True])
def test_they_are_orthonormal_and_give_the_eigenvalues_in_order(dtype, error, jit):
    spectra = np.repeat(SPECTRA, len(TURNS), axis=0)[:, None] * np.eye(3)
    turns = np.tile(TURNS, (len(SPECTRA), 1, 1))
    matrices = turns @ spectra @ turns.swapaxes(1, 2)
    found = compiled(eigenvectors, matrices.transpose(1, 2, 0).astype(dtype), jit=jit)
    rows = np.transpose(found, (2, 0, 1))
    assert_allclose(rows @ rows.swapaxes(1, 2), np.broadcast_to(np.eye(3), rows.shape), atol=error)
    assert_allclose(rows @ matrices @ rows.swapaxes(1, 2), spectra, atol=2 * error)


def test_the_gradient_is_that_of_tensorflows_solver():
    def scatter(points):
        return tf.matmul(points, points, transpose_a=True)

    assert_same_values_and_gradients(
        lambda points: tf.transpose(eigenvectors(tf.transpose(scatter(points)))) ** 2,
        lambda points: tf.linalg.eigh(scatter(points))[1] ** 2,
        [np.random.default_rng(0).normal(size=(40, 6, 3)).astype(np.float32)],
    )


def test_equal_eigenvalues_leave_the_gradient_finite():
    matrices = tf.constant(np.transpose(np.array(SPECTRA)[:, None] * np.eye(3)), tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(matrices)
        total = tf.reduce_sum(eigenvectors(matrices)[0] ** 2 * [[1], [2], [3]])
    assert np.isfinite(tape.gradient(total, matrices)).all()
