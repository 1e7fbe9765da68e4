import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from gcnma import GCNMA, InputError, layers, losses, metrics, ops
from pointcore.backend import keras
from tests.helpers import DEPARTURES, TINY, assert_same_values_and_gradients, normal, padded, randomise
from tests.reference import gcnma as literal

both_kinds = pytest.mark.parametrize("options", [{}, DEPARTURES], ids=["paper", "departures"])
TABLE_ROWS = [
    {"num_fems": 2},
    {"mask": "input"},
    {"mask": "nearest"},
    {"mask": None},
    {"mask_width": None},
    {"mask_width": 1024},
    {"fem_channel_attention": False},
    {"upsampler_channel_attention": False},
    {"multi_head_attention": False},
    {"ratio": 2},
    {"ratio": 5},
]


def tiny(**options):
    model = GCNMA(**TINY | options)
    randomise(model)
    return model


def check_against_the_paper(model, points, jit):
    assert_same_values_and_gradients(
        model, lambda x: literal.network(model, x), [points], model.trainable_weights, jit
    )


def test_the_default_model_is_the_papers_under_xla():
    model = GCNMA(dtype="float64")  # In float32, a near tie in some maximum falls either way.
    assert [fem.block.bottleneck.units for fem in model.fems] == [64, 64, 64]
    check_against_the_paper(model, normal(1, 100, 3).astype(np.float64), jit=True)


@pytest.mark.parametrize("options", TABLE_ROWS, ids=str)
def test_rows_of_tables_1_to_4(options):
    model = tiny(**options)
    assert model(normal(2, 30, 3)).shape == (2, 30 * options.get("ratio", 4), 3)
    assert model.arguments() != tiny().arguments()
    check_against_the_paper(model, normal(2, 30, 3), jit=False)


@both_kinds
def test_shuffling_the_input_shuffles_the_output(options):
    model, points, order = tiny(**options), normal(2, 40, 3), np.random.default_rng(0).permutation(40)
    expected = model(points).numpy().reshape(2, 40, 12)[:, order]
    assert_allclose(model(points[:, order]).numpy().reshape(2, 40, 12), expected, atol=1e-5)


@both_kinds
def test_padding_changes_nothing(options):
    model, clouds = tiny(**options), [normal(25, 3), normal(40, 3)]
    batch, lengths = padded(clouds, 40)
    with tf.GradientTape() as tape:
        dense = model(batch, lengths=lengths)
    assert all(np.isfinite(each).all() for each in tape.gradient(dense, model.trainable_weights))
    for together, cloud in zip(dense, clouds, strict=True):
        assert_allclose(together[: 4 * len(cloud)], model(cloud[None])[0], atol=1e-5)


def test_local_frames_follow_a_turn_a_move_and_a_scale():
    model, points = tiny(**DEPARTURES | {"k": 8}), normal(1, 40, 3).astype(np.float64)
    turn = 30 * Rotation.from_rotvec([1, 2, 3]).as_matrix()
    assert_allclose(model(points @ turn + 1e6), model(points) @ turn + 1e6, rtol=0, atol=1e-3)


@pytest.mark.parametrize("kept", [[1, 1, 0], [1, 0, 0], [0, 0, 0]], ids=["plane", "line", "point"])
def test_local_frames_add_no_dimension(kept):
    dense = tiny(**DEPARTURES)(normal(1, 30, 3) * np.float32(kept)).numpy()
    assert_allclose(dense * (1 - np.array(kept)), 0, atol=1e-6)


@pytest.mark.parametrize("jit", [False, True])
def test_attending_to_listed_neighbours_equals_masking_all_others(jit):
    model, masked = tiny(**DEPARTURES), tiny(**DEPARTURES)
    masked._attends_locally = lambda: False
    masked.set_weights(model.get_weights())
    points = normal(2, 30, 3)
    assert_same_values_and_gradients(model, masked, [points], jit=jit)


@pytest.mark.parametrize("point_values", [0, 2])
def test_a_mask_of_zeros_and_ones_is_read_as_booleans(point_values):
    points, features, mask = (
        tf.constant(normal(2, 30, 3)),
        tf.constant(normal(2, 30, 12)),
        normal(2, 30, 30) > 0,
    )
    fem, neighbours = layers.FEM(point_values=point_values), ops.knn(points, 30)
    geometry = {"points": points} if point_values else {}
    outputs = [
        fem(features, neighbours, attention_mask=tf.cast(mask, kind), **geometry)
        for kind in (tf.bool, tf.int32)
    ]
    assert_allclose(*outputs)


def test_features():
    dense, features = tiny()(normal(2, 30, 3), return_features=True)
    assert (dense.shape, features.shape) == ((2, 120, 3), (2, 30, 12))


@both_kinds
def test_fit_lowers_the_loss_and_a_keras_file_keeps_everything(options, tmp_path):
    model, sparse, dense = tiny(**options), normal(4, 16, 3), normal(4, 64, 3)
    model.compile("adam", loss=losses.Chamfer(), metrics=[metrics.Hausdorff()])
    history = model.fit(sparse, dense, epochs=8, verbose=0).history
    assert history["loss"][-1] < history["loss"][0] and len(history["hausdorff"]) == 8
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert loaded.arguments() == model.arguments() and isinstance(loaded.loss, losses.Chamfer)
    assert_allclose(loaded(sparse), model(sparse), atol=1e-6)


@both_kinds
def test_mixed_precision_gives_float32_points(options):
    full, mixed = tiny(**options), tiny(**options, dtype="mixed_bfloat16")
    mixed.set_weights(full.get_weights())
    dense, features = mixed(normal(2, 30, 3), return_features=True)
    assert (dense.dtype, features.dtype) == (tf.float32, tf.bfloat16)
    assert_allclose(dense, full(normal(2, 30, 3)), atol=0.1)


def test_a_saved_model_takes_any_size_and_forces_no_compilation(tmp_path):
    model, holder = tiny(**DEPARTURES), tf.Module()
    holder.weights = [getattr(weight, "_value", weight) for weight in model.weights]
    holder.serve = tf.function(lambda x: model(x), input_signature=[tf.TensorSpec((None, None, 3))])
    tf.saved_model.save(holder, str(tmp_path))
    assert b"_XlaMustCompile" not in (tmp_path / "saved_model.pb").read_bytes()
    loaded = tf.saved_model.load(str(tmp_path))
    for points in (normal(1, 20, 3), normal(3, 33, 3)):
        assert_allclose(loaded.serve(points), model(points), atol=1e-5)


@pytest.mark.parametrize(
    "options", [{"ratio": 1}, {"ratio": 2.5}, {"mask": "round"}, {"local_frames": True}, {"patch_size": 39}]
)
def test_a_wrong_argument_is_named(options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}`"):
        GCNMA(**options)


def test_an_anchored_patch_keeps_each_point_as_its_first_child():
    model, points = tiny(**DEPARTURES), normal(2, 30, 3)
    dense = model({"points": points, "anchored": np.array([True, False])}).numpy()
    assert (dense[0, ::4] == points[0]).all() and (dense[0, 1::4] != points[0]).all()
    assert_allclose(dense[1], model(points)[1], atol=1e-6)
