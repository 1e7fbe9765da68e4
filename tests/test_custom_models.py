"""A user's own Keras model, and a user's own task, through public names alone."""

import json
import re
import zipfile

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

import gcnma
import pcgat
from benchmarks.peers import dgcnn
from gcnma import InputError
from pointcore.backend import keras
from tests.helpers import (
    ROOT,
    even,
    fails,
    run_python,
    sphere,
    write_patch_file,
    write_shapes,
    write_test_folder,
)
from tools import predict, train, upsample

BALL = even(sphere(4000), 500)
BRIEF = {"epochs": 1, "steps_per_epoch": 3, "batch_size": 2, "learning_rate": 0.01}
NUDGES = 0.03 * np.float32([[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])


def documented_upsampler():
    page = (ROOT / "docs" / "building.md").read_text(encoding="utf-8")
    variables = {"tf": tf, "gcnma": gcnma}
    exec(re.search(r"(?s)## An upsampler.*?```python\n(.*?)```", page)[1], variables)
    return variables["model"]


def pointnet(outputs, points=None, activation=None):
    cloud = keras.Input((points, 3))
    features = keras.layers.GlobalMaxPooling1D()(keras.layers.Dense(32, "relu")(cloud))
    return keras.Model(cloud, keras.layers.Dense(outputs, activation)(keras.layers.Dropout(0.1)(features)))


class Nudger(keras.Model):
    """Gives four points around each, in an order of its own."""

    def __init__(self, order):
        super().__init__()
        self.order = order

    def call(self, points):
        children = points[:, :, None] + NUDGES
        rows = tf.transpose(children, [0, 2, 1, 3]) if self.order == "copies" else children
        rows = tf.reshape(rows, [tf.shape(points)[0], -1, 3])
        return tf.reverse(rows, [1]) if self.order == "none" else rows


def served(folder, **inputs):
    loaded = tf.saved_model.load(str(folder))
    answer = loaded.signatures["serving_default"](**{name: tf.constant(v) for name, v in inputs.items()})
    return {name: values.numpy() for name, values in answer.items()}


def test_the_documented_upsampler_trains_resumes_upsamples_and_exports(tmp_path, capsys):
    model, run = documented_upsampler(), tmp_path / "run"
    data, before = write_patch_file(tmp_path / "patches.h5", sizes=(64, 128)), model.get_weights()[0]
    gcnma.train(run, data, model=model, **BRIEF)
    assert (model.get_weights()[0] != before).any() and "--channels" not in (run / "flags.cfg").read_text()
    assert gcnma.train(run, data, model=documented_upsampler(), **BRIEF).step == 3
    capsys.readouterr()
    assert "a run of a CustomUpsampler" in fails(
        train, capsys, f"--flagfile={run}/flags.cfg", f"--run_dir={run}"
    )

    dense = gcnma.upsample(BALL, model=model)
    assert dense.shape == (1000, 3)
    assert_allclose(gcnma.upsample(BALL, model=run), dense, atol=1e-5)
    model.save(tmp_path / "own.keras")
    gcnma.io.write(tmp_path / "a.ply", gcnma.io.PointCloud(BALL))
    upsample.main(
        [f"--model={tmp_path}/own.keras", f"--input={tmp_path}/a.ply", f"--output={tmp_path}/b.ply"]
    )
    assert len(gcnma.io.read(tmp_path / "b.ply")) == 1000
    gcnma.export(model, tmp_path / "served")
    assert served(tmp_path / "served", points=BALL[None])["points"].shape == (1, 1000, 3)


@pytest.mark.parametrize("order", ["parents", "copies", "none"])
def test_an_upsamplers_rows_may_come_in_any_order(order):
    cap = BALL[np.argsort(BALL[:, 2])[:100]]
    dense, parents = gcnma.upsample(cap, model=Nudger(order), return_parents=True)
    radius = np.linalg.norm(cap - cap.mean(axis=0), axis=1).max()
    assert KDTree(dense).query((cap[:, None] + radius * NUDGES).reshape(-1, 3))[0].max() < 1e-5
    assert_allclose(np.linalg.norm(dense - cap[parents], axis=1), 0.03 * radius, rtol=1e-3)


def test_an_upsampler_of_fixed_size_takes_any_cloud_and_is_scored(tmp_path):
    model = keras.Sequential([keras.Input((64, 3)), keras.layers.UpSampling1D(4)])
    for cloud in (BALL, BALL[:20]):
        assert_allclose(gcnma.upsample(cloud, model=model), np.repeat(cloud, 4, axis=0), atol=1e-6)
    write_test_folder(tmp_path)
    assert gcnma.evaluate(tmp_path, model).mean["p2f"] < 0.01


def test_a_network_that_xla_cannot_compile_runs_without_it():
    class OnTheHost(keras.Model):
        def call(self, points):
            return tf.ensure_shape(
                tf.numpy_function(lambda p: np.repeat(p, 2, 1), [points], tf.float32), [None, None, 3]
            )

        def build(self, shape):
            pass

    assert_allclose(gcnma.upsample(BALL, model=OnTheHost()), np.repeat(BALL, 2, axis=0), atol=1e-6)


def test_a_classifier_learns_in_place_and_keeps_its_names_and_sampling(tmp_path, capsys):
    data, run, model = (
        write_shapes(tmp_path / "data", ["rod", "disc"]),
        tmp_path / "run",
        pointnet(2, 80, "softmax"),
    )
    pcgat.train(
        run, data, recipe="pcgat_modelnet10", model=model, **BRIEF | {"steps_per_epoch": 150, "batch_size": 8}
    )
    rod = sphere(300) * [1, 0.1, 0.1] + 1e6
    own, loaded = pcgat.predict(model, rod), pcgat.predict(run, rod)
    assert own.class_name == "rod" and own.probabilities == pytest.approx(loaded.probabilities, abs=1e-6)
    assert own.probabilities["rod"] > 0.8  # A softmax of probabilities could not pass 0.74.
    assert pcgat.evaluate(data, model).mean["overall_accuracy"] == 1
    predict.main([f"--model={run}", f"--input={data}/disc/test/8.ply"])
    assert "8.ply: disc" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "segmentation"])
def test_dgcnn_trains_predicts_and_exports(task, tmp_path):
    data, run, cloud = (
        write_shapes(tmp_path / "data", ["rod", "disc"]),
        tmp_path / "run",
        sphere(90).astype("f4"),
    )
    recipe = tmp_path / "brief.cfg"
    recipe.write_text("--num_points=32\n--align\n--epochs=1\n--batch_size=2\n")
    flags = [f"--task={task}", f"--recipe={recipe}", f"--data={data}", f"--run_dir={run}", "--k=4"]
    # Unoptimised, XLA rounds a maximum and its gradient differently, which gives DGCNN a NaN.
    result = run_python("-m", dgcnn.__name__, *flags, XLA_FLAGS="")
    assert result.returncode == 0 and "Epoch 1/1" in result.stdout, result.stderr
    pcgat.export(run, tmp_path / "served")
    if task == "classification":
        answer, own = served(tmp_path / "served", points=cloud[None]), pcgat.predict(run, cloud)
        assert_allclose(
            answer["probabilities"][0], [own.probabilities[name] for name in ("disc", "rod")], atol=1e-4
        )
    else:
        answer = served(tmp_path / "served", points=cloud[None], category=np.int32([1]))
        assert_allclose(
            answer["probabilities"][0].max(1), pcgat.predict(run, cloud, "rod").confidence, atol=1e-4
        )


def test_one_of_our_own_models_trains_in_place_and_what_is_frozen_stays(tmp_path):
    model = pcgat.Classifier(2, k=4, gafm=False, effm=False, channels=3)
    model.backbone.trainable = False
    before = {name: weight.numpy() for name, weight in model.weights_by_name().items()}
    pcgat.train(
        tmp_path / "run",
        write_shapes(tmp_path / "data", ["rod", "disc"]),
        model=model,
        num_points=16,
        **BRIEF,
    )
    moved = {
        name.split("/")[0] for name, w in model.weights_by_name().items() if (w.numpy() != before[name]).any()
    }
    assert moved == {"head_0", "head_1", "logits"} and (model.class_names, model.num_points) == (
        ("disc", "rod"),
        16,
    )
    assert model.fingerprint() == pcgat.Classifier.from_preset(tmp_path / "run").fingerprint()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: gcnma.upsample(BALL, model=pointnet(3)), r"An upsampler must map .* gave \(1, 3\)"),
        (lambda _: pcgat.predict(Nudger("parents"), BALL), "A classifier must map .* A segmenter must map"),
        (lambda run: pcgat.train(run, model=pointnet(2), k=4), "--k does not apply to a CustomClassifier"),
        (lambda run: pcgat.train(run, model=pointnet(2, 80), num_points=64), "--num_points does not apply"),
        (lambda run: pcgat.train(run, model=pointnet(2), mixed_precision=True), "--mixed_precision"),
        (lambda run: gcnma.train(run, model=Nudger("parents"), ratio=2), "--ratio does not apply"),
        (lambda run: gcnma.train(run, model=Nudger("parents"), init="gcnma_x4"), "not both"),
    ],
)
def test_a_model_that_breaks_the_contract_or_ignores_a_setting_is_refused(call, message, tmp_path):
    with pytest.raises(InputError, match=message):
        call(tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_network_with_code_in_it_is_stored_but_never_built_from_the_file(tmp_path):
    def network():
        return keras.Sequential(
            [keras.Input((None, 3)), keras.layers.Dense(3), keras.layers.Lambda(lambda x: tf.repeat(x, 2, 1))]
        )

    model = gcnma.CustomUpsampler(network(), patch_size=32)
    model.save_to_preset(tmp_path / "preset")
    model.network.save(tmp_path / "own.keras")
    for path in (tmp_path / "preset", tmp_path / "own.keras"):
        with pytest.raises(InputError, match=r"Lambda .* could run code"):
            gcnma.upsample(BALL, model=path)
    loaded = gcnma.CustomUpsampler.from_preset(tmp_path / "preset", network=network())
    assert_array_equal(loaded(model.example_input()), model(model.example_input()))


@pytest.mark.parametrize(
    "part",
    [
        {"module": "subprocess", "class_name": "Popen", "config": {"args": "true"}},
        {"module": "os", "class_name": "function", "config": "system", "registered_name": "gcnma_pcgat>KNN"},
        {"module": "keras.layers", "class_name": "TFSMLayer", "config": {"filepath": "."}},
        {"module": "keras.layers", "class_name": "TFOpLambda", "config": {"function": "io.write_file"}},
    ],
    ids=lambda part: part["class_name"],
)
def test_a_config_that_names_anything_but_a_layer_is_refused(part, tmp_path):
    with zipfile.ZipFile(tmp_path / "own.keras", "w") as archive:
        config = {"module": "keras", "class_name": "Sequential", "config": {"layers": [part]}}
        archive.writestr("config.json", json.dumps(config))
    with pytest.raises(InputError, match=f"its {part['class_name']} is not registered"):
        gcnma.upsample(BALL, model=tmp_path / "own.keras")
