import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from gcnma import InputError, losses, metrics, ops
from pointcore.backend import keras
from tests.helpers import compiled, normal, padded
from tests.reference import ops as literal

TRUTH, PREDICTED = normal(3, 40, 3), normal(3, 25, 3)
CASES = [
    (losses.Chamfer, {}, ops.chamfer_distance),
    (losses.Chamfer, {"squared": False, "direction": "a_to_b"}, ops.chamfer_distance),
    (losses.Hausdorff, {}, ops.hausdorff_distance),
    (losses.Hausdorff, {"squared": True, "direction": "b_to_a"}, ops.hausdorff_distance),
    (losses.NormalConsistency, {}, lambda a, b: 1 - ops.normal_consistency(a, b)),
    (metrics.Chamfer, {}, ops.chamfer_distance),
    (metrics.Chamfer, {"squared": False, "direction": "a_to_b"}, ops.chamfer_distance),
    (metrics.Hausdorff, {}, ops.hausdorff_distance),
    (metrics.FScore, {"threshold": 0.5}, ops.f_score),
    (metrics.NormalConsistency, {}, ops.normal_consistency),
]


@pytest.mark.parametrize(("cls", "options", "op"), CASES)
def test_wraps_its_op_through_saving_padding_and_map_coordinates(cls, options, op):
    expected = np.mean(op(PREDICTED, TRUTH, **options))
    stored = keras.utils.serialize_keras_object(cls(**options))
    for truth, predicted in [
        (TRUTH, PREDICTED),
        (padded(TRUTH, 50)[0], PREDICTED),
        (TRUTH.astype(np.float64) + 5e6, PREDICTED.astype(np.float64) + 5e6),
    ]:
        assert_allclose(keras.utils.deserialize_keras_object(stored)(truth, predicted), expected, rtol=1e-4)


def test_a_metric_weighs_each_cloud_alike():
    metric = metrics.Chamfer()
    metric.update_state(TRUTH[:2], PREDICTED[:2])
    metric.update_state(TRUTH[2:], PREDICTED[2:])
    assert_allclose(metric.result(), np.mean(ops.chamfer_distance(PREDICTED, TRUTH)), rtol=1e-6)


@pytest.mark.parametrize("with_normals", [False, True])
def test_surface_chamfer_adds_the_height_above_the_plane(with_normals):
    flat = TRUTH * np.float32([1, 1, 0])
    truth = np.concatenate([flat, np.float32([0, 0, 2]) + 0 * flat], -1) if with_normals else flat
    loss = compiled(losses.SurfaceChamfer(0.5), truth, flat + np.float32([0, 0, 0.01]))
    assert_allclose(loss, 2 * 0.01**2 + 0.5 * 0.01, rtol=1e-4)


def test_surface_chamfer_with_no_departure_is_equation_3():
    assert_allclose(losses.SurfaceChamfer(0)(TRUTH, PREDICTED), losses.Chamfer()(TRUTH, PREDICTED), rtol=1e-6)


def test_surface_chamfer_weighs_its_halves_and_tails_and_takes_each_patchs_logarithm():
    squares = literal.squared_distances(PREDICTED, TRUTH).numpy()
    forward, backward = squares.min(axis=2), squares.min(axis=1)
    tails = sum(np.cbrt((way**3).mean(axis=1)) for way in (forward, backward))
    expected = np.log(0.3 * forward.mean(axis=1) + backward.mean(axis=1) + 0.5 * tails).mean()
    loss = losses.SurfaceChamfer(0, forward_weight=0.3, tail_weight=0.5, log_loss=True)
    assert_allclose(loss(TRUTH, PREDICTED), expected, rtol=1e-4)
    exact = tf.Variable(TRUTH)
    with tf.GradientTape() as tape:
        value = loss(TRUTH, exact)
    assert np.isfinite(value) and np.isfinite(tape.gradient(value, exact)).all()


def test_surface_chamfer_scores_the_core_and_the_truth_that_is_nearest_to_it():
    squares = literal.squared_distances(PREDICTED, TRUTH).numpy()
    inner = 13  # Half of 25, rounded up.
    holes = squares.min(axis=1).mean(axis=1, where=squares.argmin(axis=1) < inner)
    expected = (squares[:, :inner].min(axis=2).mean(axis=1) + holes).mean()
    loss = compiled(losses.SurfaceChamfer(0, core=0.5), padded(TRUTH, 50)[0], PREDICTED)
    assert_allclose(loss, expected, rtol=1e-4)


def test_surface_chamfer_does_not_pay_for_crowding_the_core():
    def along_x(places):
        return np.float32(places)[None, :, None] * np.float32([1, 0, 0])

    points = tf.Variable(along_x(np.arange(10) * 4 + 1.5))
    with tf.GradientTape() as tape:
        loss = losses.SurfaceChamfer(0, core=0.5, forward_weight=0)(along_x(np.arange(44)), points)
    assert_allclose(tape.gradient(loss, points), 0, atol=1e-6)


def test_normal_consistency_flattens_a_rough_prediction():
    flat = TRUTH * np.float32([1, 1, 0])
    points, loss = tf.Variable(TRUTH * np.float32([1, 1, 0.2])), losses.NormalConsistency()
    with tf.GradientTape() as tape:
        before = loss(flat, points)
    assert loss(flat, points - tape.gradient(before, points)) < before


def test_wrong_channels():
    with pytest.raises(InputError, match="`y_true`"):
        losses.Chamfer()(normal(3, 9, 4), PREDICTED)


@pytest.mark.parametrize("count", [30, None])
def test_a_plain_graph_compiles_the_loss_for_clouds_of_one_size(count):
    def with_gradient(truth, predicted):
        with tf.GradientTape() as tape:
            tape.watch(predicted)
            loss = losses.Chamfer()(truth, predicted)
        return loss, tape.gradient(loss, predicted)

    clouds = [tf.random.normal((2, 30, 3), seed=seed) for seed in range(2)]
    graph = tf.function(with_gradient, autograph=False).get_concrete_function(
        *[tf.TensorSpec((None, count, 3))] * 2
    )
    assert ("_XlaMustCompile" in str(graph.graph.as_graph_def())) == bool(count)
    for actual, expected in zip(graph(*clouds), with_gradient(*clouds), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6)
