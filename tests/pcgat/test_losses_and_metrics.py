import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from pcgat import losses, metrics
from pointcore.backend import keras
from tests.helpers import normal

GROUPS = [[0, 1], [2, 3, 4]]


def restored(item):
    return keras.utils.deserialize_keras_object(keras.utils.serialize_keras_object(item))


@pytest.mark.parametrize(
    ("metric", "expected"), [(metrics.OverallAccuracy, 3 / 4), (lambda: metrics.MeanClassAccuracy(5), 5 / 6)]
)
def test_accuracies_across_batches_ignore_absent_classes(metric, expected):
    metric = restored(metric())
    metric.update_state([0], np.eye(5)[[1]])
    metric.reset_state()
    metric.update_state([[0], [0]], np.eye(5)[[0, 0]])
    metric.update_state([0, 3], np.eye(5)[[2, 3]])
    assert_allclose(metric.result(), expected, rtol=1e-6)


def test_miou_by_pointnets_rule():
    true = np.array([[0, 0, 1, 1], [0, 0, 0, -1], [2, 2, 3, 3]])
    scores = np.eye(5)[[[0, 1, 1, 1], [0, 0, 0, 1], [2, 2, 2, 4]]]
    scores[0, :, 4] = 9  # Not one of that category's parts.
    shapes = [(1 / 2 + 2 / 3) / 2, 1, (2 / 3 + 0 + 0) / 3]
    assert_allclose(restored(metrics.InstanceMIoU(GROUPS))(true, scores), np.mean(shapes), rtol=1e-6)
    by_category = (np.mean(shapes[:2]) + shapes[2]) / 2
    assert_allclose(restored(metrics.CategoryMIoU(GROUPS))(true, scores), by_category, rtol=1e-6)


def test_smoothed_cross_entropy_is_kerass():
    logits, labels = normal(4, 5), np.array([0, 4, 2, 2])
    expected = keras.losses.CategoricalCrossentropy(True, 0.2)(np.eye(5)[labels], logits)
    assert_allclose(restored(losses.CrossEntropy(0.2))(labels, logits), expected, rtol=1e-5)


def test_cross_entropy_keeps_to_own_parts_and_real_points():
    logits = normal(1, 3, 5)
    logs = log_softmax(logits[0, :2, 2:], axis=1)
    expected = -0.9 * (logs[0, 0] + logs[1, 2]) / 2 - 0.1 * logs.mean()
    assert_allclose(
        restored(losses.CrossEntropy(0.1, GROUPS))(np.array([[2, 4, -1]]), logits), expected, rtol=1e-5
    )


def test_a_label_out_of_range_does_not_pass_as_no_loss():
    assert np.isnan(losses.CrossEntropy()(np.array([5]), normal(1, 5)))
