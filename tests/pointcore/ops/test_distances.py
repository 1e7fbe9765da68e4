import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from gcnma import InputError, ops
from tests.helpers import assert_same_values_and_gradients, compiled, largest_tensor, normal, padded, sphere
from tests.reference import ops as literal

MEASURES = {
    "chamfer": ops.chamfer_distance,
    "plain chamfer": lambda *clouds: ops.chamfer_distance(*clouds, squared=False),
    "hausdorff": ops.hausdorff_distance,
    "f_score": lambda a, b, lengths=None: ops.f_score(a, b, 0.6, lengths),
    "normals": ops.normal_consistency,
}
every_measure = pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize(
    ("fast", "slow"), [(ops.chamfer_distance, literal.chamfer), (ops.hausdorff_distance, literal.hausdorff)]
)
def test_equations_3_to_5(fast, slow, jit):
    assert_same_values_and_gradients(fast, slow, [normal(3, 70, 3), normal(3, 129, 3)], jit=jit)


@pytest.mark.parametrize("seed", range(8))
def test_any_sizes(seed):
    batch, n, m = np.random.default_rng(seed).integers(1, [4, 5 if seed % 2 else 100, 100])
    a, b = normal(batch, n, 3, seed=seed), normal(batch, m, 3)
    assert_allclose(ops.chamfer_distance(a, b), literal.chamfer(a, b), rtol=1e-5)
    assert_allclose(ops.hausdorff_distance(b, a), literal.hausdorff(a, b), rtol=1e-5)


@pytest.mark.parametrize(
    ("direction", "squared", "chamfer", "hausdorff"),
    [
        ("a_to_b", False, 2, 2),
        ("a_to_b", True, 4, 4),
        ("b_to_a", False, 3.5, 5),
        ("b_to_a", True, 14.5, 25),
        ("both", False, 5.5, 5),
        ("both", True, 18.5, 25),
    ],
)
def test_directions_and_squares(direction, squared, chamfer, hausdorff):
    a, b = [[[0, 0, 0]]], [[[2, 0, 0], [0, 3, 4]]]
    assert ops.chamfer_distance(a, b, direction=direction, squared=squared) == [chamfer]
    assert ops.hausdorff_distance(a, b, direction=direction, squared=squared) == [hausdorff]


def test_f_score():
    a, b = [[[0.0, 0, 0], [5, 0, 0]]], [[[0.0, 0, 0.1]]]
    assert_allclose(ops.f_score(a, b, 0.2), [2 / 3], rtol=1e-6)
    assert ops.f_score(a, b, 0.05) == [0]


def test_normal_consistency_is_the_cosine_between_planes():
    flat = normal(1, 60, 3) * [1, 1, 0]
    tilted = flat @ np.array([[1, 0, 0], [0, np.cos(1), np.sin(1)], [0, 0, 0]])
    assert_allclose(ops.normal_consistency(flat, tilted), [np.cos(1)], rtol=1e-6)
    given = np.broadcast_to([0, 0, -7.0], flat.shape)
    assert_allclose(ops.normal_consistency(flat, tilted, b_normals=given), [1], rtol=1e-6)


def test_estimated_normals_of_a_sphere_are_radial():
    points = sphere(1500)
    assert np.abs((ops.estimate_normals(points[None])[0].numpy() * points).sum(axis=1)).min() > 0.98


@every_measure
def test_padding_changes_nothing_under_xla(measure):
    a, b = [normal(20, 3), normal(33, 3)], [normal(45, 3), normal(14, 3)]
    (a_batch, a_lengths), (b_batch, b_lengths) = padded(a, 40), padded(b, 45)
    together = compiled(lambda a, b, *lengths: measure(a, b, lengths), a_batch, b_batch, a_lengths, b_lengths)
    assert_allclose(together, [measure(x[None], y[None])[0] for x, y in zip(a, b, strict=True)], rtol=1e-4)


def test_one_array_of_lengths_serves_both_clouds():
    a, b = normal(2, 9, 3), normal(2, 9, 3, seed=1)
    assert_allclose(ops.chamfer_distance(a, b, [4, 4]), literal.chamfer(a[:, :4], b[:, :4]), rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in MEASURES if name != "f_score"])
@pytest.mark.parametrize("cloud", [normal(20, 3), np.ones((20, 3), np.float32)], ids=["same", "one point"])
def test_gradients_are_finite_on_coincident_points_and_padding(name, cloud):
    batch, lengths = padded([cloud], 24)
    a, b = tf.Variable(batch), tf.Variable(batch)
    with tf.GradientTape() as tape:
        distance = MEASURES[name](a, b, lengths)
    assert_allclose(distance, [name == "normals"], atol=1e-6)
    assert np.isfinite(tape.gradient(distance, [a, b])).all()


@every_measure
@pytest.mark.parametrize(("dtype", "shift"), [(np.float32, 4096), (np.float64, 1e9)])
def test_far_from_the_origin(measure, dtype, shift):
    a, b = (np.round(normal(2, count, 3) * 1024).astype(dtype) / 1024 for count in (50, 70))
    assert_allclose(measure(a + shift, b + shift), measure(a, b), rtol=1e-5)


@pytest.mark.parametrize("measure", [ops.chamfer_distance, ops.hausdorff_distance])
def test_a_nan_point_shows_in_the_result(measure):
    a = normal(1, 40, 3)
    a[0, 7] = np.nan
    assert np.isnan(measure(a, normal(1, 50, 3))) and np.isnan(compiled(measure, normal(1, 50, 3), a))


def test_no_tensor_grows_with_both_sizes():
    cloud = tf.zeros((1, 30_000, 3))
    function = tf.function(lambda a, b: ops.chamfer_distance(a, b), jit_compile=True, autograph=False)
    assert 30_000 < largest_tensor(function, cloud, cloud) < 30_000**2 / 100


def test_unknown_direction():
    with pytest.raises(InputError, match="a_to_b"):
        ops.chamfer_distance(normal(1, 4, 3), normal(1, 4, 3), direction="up")


@every_measure
@pytest.mark.parametrize("jit", [False, True])
def test_an_impossible_length_in_a_graph_gives_no_number(measure, jit):
    a, b, usual = normal(4, 50, 3), normal(4, 50, 3, seed=1), np.int32([50] * 4)
    for lengths in ((np.int32([500, 0, -3, 20]), usual), (usual, np.int32([51, 0, -3, 20]))):
        try:
            values = compiled(lambda a, b, *both: measure(a, b, both), a, b, *lengths, jit=jit)
        except tf.errors.InvalidArgumentError as error:
            assert "`lengths` must be between" in error.message
        else:
            assert np.isnan(values).tolist() == [True, True, True, False]


def test_python_lists_keep_their_precision():
    a = sphere(20)[None] + [5e5, 4e6, 0]
    assert_allclose(ops.hausdorff_distance(a.tolist(), np.add(a, [0, 0.001, 0]).tolist()), [0.001], rtol=1e-5)
