import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from pcgat import Classifier, InputError, PartSegmenter
from pcgat.layers import AGConv
from pointcore.backend import keras
from tests.helpers import assert_same_values_and_gradients, compiled, normal, padded, randomise
from tests.reference import pcgat as literal

POINTS, CATEGORY = normal(3, 24, 3), np.int32([2, 0, 1])


def made(cls, **options):
    counts = (5,) if cls is Classifier else (6, 3)
    model = cls(*counts, **{"k": 4, "dropout": 0, "channels": 3} | options)
    randomise(model)
    return model


def inputs(points, **more):
    return {"points": points, "category": CATEGORY[: len(points)], **more}


@pytest.fixture(scope="module", params=[Classifier, PartSegmenter])
def model(request):
    keras.utils.set_random_seed(0)
    return made(request.param, moments=request.param is PartSegmenter)


def test_size_and_operations_are_those_of_table_5():
    model = Classifier(num_classes=40)
    assert model(POINTS).shape == (3, 40)
    assert model.count_params() == pytest.approx(1.97e6, rel=0.05)
    per_point = [layer for layer in model.layers if not layer.name.startswith(("head", "logits"))]
    products = sum(
        np.prod(weight.shape) * (20 if isinstance(layer, AGConv) else 1)
        for layer in per_point
        for weight in layer.weights
        if len(weight.shape) == 2
    )
    dgcnn = 20 * (6 * 64 + 128 * 64 + 128 * 128 + 256 * 256) + 512 * 1024
    assert products / dgcnn == pytest.approx(0.57, abs=0.03)


def test_each_fusion_projects_to_a_higher_dimension():
    for backbone in (made(Classifier).backbone, made(PartSegmenter).backbone):
        for fusion in (*backbone.fusions, backbone.last_fusion):
            channels, units = fusion.project.linear.kernel.shape
            assert units > channels


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"gafm": False},
        {"effm": False},
        {"gafm": False, "effm": False},
        {"dynamic_graph": True},
        {"revision": 1},
    ],
    ids=str,
)
def test_the_classifier_and_table_4_match_the_equations(options):
    model = made(Classifier, **options)
    assert_same_values_and_gradients(
        model, lambda x: literal.classifier(model, x), [POINTS], model.trainable_weights
    )


def test_the_segmenter_matches_the_equations():
    model = made(PartSegmenter)
    fast, slow = (lambda x: model(inputs(x)), lambda x: literal.segmenter(model, x, CATEGORY))
    assert_same_values_and_gradients(fast, slow, [POINTS], model.trainable_weights)


def test_order_place_and_unit_do_not_matter(model):
    order, expected = np.random.default_rng(0).permutation(24), model(inputs(POINTS)).numpy()
    moved = POINTS.astype(np.float64)[:, order] * 1e3 + 1e9
    assert_allclose(model(inputs(moved)), expected if expected.ndim == 2 else expected[:, order], atol=1e-5)


def test_padding_changes_nothing_under_xla(model):
    clouds = [normal(15, 3), normal(24, 3)]
    batch, lengths = padded(clouds, 24)
    run = lambda x, n: model({"points": x, "lengths": n, "category": CATEGORY[:2]})  # noqa: E731
    alone = model(inputs(clouds[0][None]))[0]
    assert_allclose(compiled(run, batch, lengths)[0, : len(alone)], alone, atol=1e-5)


def test_padding_changes_no_batch_statistic_or_gradient():
    model = made(PartSegmenter, moments=True)
    batch, lengths = padded(POINTS, 30)

    def logits_and_gradients(**arguments):
        with tf.GradientTape() as tape:
            logits = model(inputs(**arguments), training=True)[:, :24]
            total = tf.reduce_mean(logits**2) + sum(model.losses)
        return [logits, *tape.gradient(total, model.trainable_weights)]

    results = logits_and_gradients(points=batch, lengths=lengths), logits_and_gradients(points=POINTS)
    for actual, expected in zip(*results, strict=True):
        assert_allclose(actual, expected, atol=1e-4)


def test_extra_channels_count_and_survive_both_ways_of_saving(model, tmp_path):
    wide, cloud = made(type(model), channels=None), normal(2, 24, 6)
    expected = wide(inputs(cloud))
    assert np.abs(wide(inputs(cloud * np.float32([1, 1, 1, 1, 1, 0]))) - expected).max() > 1e-4
    wide.save(tmp_path / "model.keras")
    wide.save_to_preset(tmp_path / "preset")
    for loaded in (
        keras.models.load_model(tmp_path / "model.keras"),
        type(model).from_preset(tmp_path / "preset"),
    ):
        assert loaded.arguments() == wide.arguments()
        assert_allclose(loaded(inputs(cloud)), expected, atol=1e-6)


def test_align_makes_orientation_irrelevant_for_points_and_normals():
    model, cloud = made(Classifier, align=True, attributes=("nx", "ny", "nz")), normal(2, 24, 6) * 1.0
    turn = np.kron(np.eye(2), Rotation.from_rotvec([1, 2, 3]).as_matrix())
    assert_allclose(model(cloud @ turn), model(cloud), atol=1e-4)


def test_features_and_mixed_precision(model):
    mixed = made(type(model), moments=model.moments, dtype="mixed_bfloat16")
    mixed.set_weights(model.get_weights())
    logits, features = mixed(inputs(POINTS), return_features=True)
    assert (logits.dtype, features.dtype, features.shape[:2]) == (tf.float32, tf.bfloat16, (3, 24))
    expected = model(inputs(POINTS))
    assert_allclose(logits, expected, atol=0.05 * np.abs(expected).max())


def test_refusals():
    with pytest.raises(ValueError, match="`category` must be between 0 and 2, not 3"):
        made(PartSegmenter)({"points": POINTS, "category": CATEGORY + 1})
    with pytest.raises(InputError, match="`class_names` has 1"):
        Classifier(2, class_names=["a"])
    with pytest.raises(InputError, match="each part to one category"):
        PartSegmenter(3, 2, category_parts=[[0, 1], [1, 2]])
