"""Classifying objects as they come: poses, the examples that teach them, voting and calibration."""

import json

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from scipy.special import logsumexp, softmax

import pcgat
from pcgat import io
from pcgat.calibration import calibrated
from pcgat.data.examples import balanced
from pcgat.poses import box_axes, posed
from pointcore.backend import keras
from pointcore.data.batches import Examples
from pointcore.export.arrays import GRAPH
from tests.helpers import boxes, normal, sphere
from tools import predict as command

# With y up: a bench with a back, and a stool on one leg.
SHAPES = {
    "bench": lambda size: [((0, 0, 0), (2 * size, 0.1, 1)), ((0, 0.4, 0.5), (2 * size, 0.8, 0.1))],
    "stool": lambda size: [((0, size, 0), (1, 0.1, 1)), ((0, 0, 0), (0.15, 2 * size, 0.15))],
}
BENCH = boxes(*SHAPES["bench"](1))[0][:1000].astype(np.float32)


def turn(seed):
    return Rotation.random(random_state=seed).as_matrix().astype(np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_the_box_axes_of_a_turned_and_cut_object_are_its_own(seed):
    part = BENCH[np.argsort(BENCH @ turn(seed + 9)[0])[:600]]
    axes = box_axes(part @ turn(seed) * 30 + 100)
    assert_allclose(axes @ axes.T, np.eye(3), atol=1e-6)
    assert abs(axes @ turn(seed).T).max(axis=1).min() > np.cos(np.radians(5))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_pose_is_the_same_from_any_side_and_turns_normals_too(seed, mirror):
    matrix = mirror * turn(seed)
    rows = np.hstack([BENCH @ matrix, BENCH @ matrix, BENCH[:, :1]])
    stood = posed(rows, matrix[1].astype(float), "y", ("nx", "ny", "nz", "intensity"))
    assert_allclose(abs(stood[:, 0]), abs(BENCH[:, 0]), atol=0.06)  # The bench is symmetric along x.
    assert_allclose(stood[:, 1:3], BENCH[:, 1:], atol=0.06)
    assert_allclose(stood[:, 3:], np.hstack([stood[:, :3], BENCH[:, :1]]), atol=1e-6)


def test_a_graph_finds_the_same_pose():
    rows = BENCH @ turn(0)
    served = tf.function(lambda rows: posed(rows, box_axes(rows, GRAPH)[0], "z", (), GRAPH), autograph=False)(
        rows
    )
    assert_allclose(served, posed(rows, box_axes(rows)[0], "z", ()), atol=1e-5)


def test_balance_draws_each_class_equally_and_every_shape():
    labels = np.repeat([0, 1, 3], [50, 8, 2])
    found = balanced(Examples(60, lambda number, rng: np.int32(number)), labels)
    drawn = np.concatenate(list(found.from_step(60, 0, 0, 30)))
    assert np.bincount(labels[drawn]).tolist() == [600, 600, 0, 600] and len(set(drawn)) == 60


def test_the_unknown_answer_has_a_logit_of_zero():
    logits = normal(2, 3)
    losses = pcgat.losses.CrossEntropy(with_unknown=True).call(np.int32([1, -1]), logits)
    totals = np.logaddexp(logsumexp(logits, axis=1), 0)
    assert_allclose(losses, totals - [logits[0, 1], 0], rtol=1e-5)


def test_calibration_finds_the_true_temperature_and_spares_most_known_shapes():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 5))
    labels = np.array([rng.choice(5, p=row) for row in softmax(logits, axis=1)])
    found = calibrated(labels, 2 * logits - 5)
    assert found["temperature"] == pytest.approx(2, rel=0.07)
    assert np.mean(logsumexp(2 * logits - 5, axis=1) < found["unknown_below"]) == pytest.approx(
        0.08, abs=0.001
    )


def test_a_few_right_answers_make_a_model_neither_certain_nor_strict():
    found = calibrated(np.arange(3), 3.0 * np.eye(3))
    assert 0.8 < found["temperature"] < 1 and found["unknown_below"] == pytest.approx(np.log(3), abs=1e-3)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A small network of the user's own, trained by the recipe on upright shapes."""
    data, run = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("run")
    for name, parts in SHAPES.items():
        for number in range(8):
            io.write(data / name / f"{number}.npy", io.PointCloud(boxes(*parts(0.7 + number / 12))[0][:500]))
    keras.utils.set_random_seed(0)
    dense = [keras.layers.Dense(64, activation="relu") for _ in range(3)]
    layers = [keras.Input((None, 3)), *dense[:2], keras.layers.GlobalMaxPooling1D(), dense[2]]
    model = keras.Sequential([*layers, keras.layers.Dense(2)])
    options = {"num_points": 96, "fewest_points": 48, "epochs": 2, "mixed_epochs": 1, "steps_per_epoch": 150}
    options |= {"one_sided_fraction": 0, "batch_size": 16, "learning_rate": 0.02, "up_axis": "y"}
    pcgat.train(run, data, recipe="pcgat_objects", model=model, **options)
    return run, model, lambda **more: pcgat.train(run, data, recipe="pcgat_objects", **options, **more)


@pytest.mark.parametrize("name", SHAPES)
def test_the_recipe_gives_a_users_classes_any_pose(trained, name):
    cloud = boxes(*SHAPES[name](0.95))[0]
    for seed in range(5):
        answer = pcgat.predict(trained[0], cloud @ turn(seed) + 50)
        assert next(iter(answer.probabilities)) == name
        assert np.dot(answer.up, turn(seed)[1]) > 0.95
    assert pcgat.predict(trained[1], cloud[:, [0, 2, 1]], up_axis="z").class_name == name


def test_the_command_says_what_is_unknown(trained, tmp_path, capsys):
    io.write(tmp_path / "in" / "ball.xyz", io.PointCloud(sphere(500)))
    io.write(tmp_path / "in" / "bench.xyz", io.PointCloud(BENCH))
    command.main([f"--model={trained[0]}", f"--input={tmp_path}/in", f"--output={tmp_path}/out.json"])
    ball, bench = capsys.readouterr().out.splitlines()
    assert "ball.xyz: unknown (nearest: " in ball and "bench.xyz: bench " in bench and "up_axis" not in bench
    stored = json.loads((tmp_path / "out.json").read_text())
    assert stored["unknown"] == [str(tmp_path / "in" / "ball.xyz")]
    assert [list(each) for each in stored["files"].values()][1] == ["bench", "stool"]


def test_an_export_gives_the_librarys_answers(trained, tmp_path):
    pcgat.export(trained[0], tmp_path / "served")
    clouds = np.stack([BENCH, BENCH @ turn(1), sphere(1000)]).astype(np.float32)
    served = tf.saved_model.load(str(tmp_path / "served")).signatures["serving_default"](tf.constant(clouds))
    own = [pcgat.predict(trained[0], cloud) for cloud in clouds]
    assert [name.decode() for name in served["class_name"].numpy()] == ["bench", "bench", "unknown"]
    assert_allclose(served["probabilities"][:, 0], [each.probabilities["bench"] for each in own], atol=1e-3)


def test_a_resumed_run_keeps_its_calibration(trained):
    run, model, train = trained
    copy = keras.models.clone_model(model)
    train(model=copy)
    expected = pcgat.predict(run / "last", BENCH).probabilities
    assert pcgat.predict(copy, BENCH).probabilities == pytest.approx(expected, abs=1e-6)
    assert pcgat.CustomClassifier.from_preset(run / "last").temperature != 1
