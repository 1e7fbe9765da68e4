import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import gcnma
import pcgat
from gcnma import InputError
from pointcore.backend import keras
from tests.helpers import TINY, even, fails, normal, randomise, run_python, sphere
from tools import export

SMALL = {"k": 4, "num_points": 32, "oversampling": 2}


@pytest.fixture(scope="module")
def models():
    classifier = pcgat.Classifier(3, class_names=["a", "é", "c"], channels=3, **SMALL)
    segmenter = pcgat.PartSegmenter(5, 2, category_parts=[[0, 1], [2, 3, 4]], channels=3, **SMALL)
    for model in (classifier, segmenter):
        randomise(model)
    return {
        "upsampler": gcnma.GCNMA.from_preset("gcnma_x4"),
        "classifier": classifier,
        "segmenter": segmenter,
    }


@pytest.fixture(scope="module")
def folder(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    export.main([f"--output={folder}/upsampler"])
    for name in ("classifier", "segmenter"):
        pcgat.export(models[name], folder / name)
    return folder


@pytest.fixture(scope="module")
def served(folder, models):
    loaded = {name: tf.saved_model.load(str(folder / name)) for name in models}

    def ask(name, signature="serving_default", **inputs):
        answer = loaded[name].signatures[signature](**{key: tf.constant(v) for key, v in inputs.items()})
        return {key: values.numpy() for key, values in answer.items()}

    return ask


def test_whole_objects_are_upsampled_as_the_library_does(served):
    ball = even(sphere(8000), 1000)
    dense = served("upsampler", points=np.stack([ball + 1e6, ball[::-1] / 1000]))["points"]
    assert dense.shape == (2, 4000, 3)

    def figures(cloud):
        return abs(np.linalg.norm(cloud, axis=1) - 1).mean(), KDTree(cloud).query(sphere(9000, 1))[0].mean()

    for cloud in (dense[0] - 1e6, dense[1] * 1000):
        assert_allclose(figures(cloud), figures(gcnma.upsample(ball)), rtol=0.1)
    assert np.linalg.norm((dense[0] - 1e6).reshape(-1, 4, 3) - ball[:, None], axis=-1).max() < 0.15


@pytest.mark.parametrize("count", [9, 50, 700])
def test_classes_and_parts_are_the_librarys(served, models, count):
    dirt = [np.zeros((2, 20, 3), "f4"), 300 * normal(2, 3, 3)] * (count > 9)
    clouds = np.concatenate([normal(2, count, 3) * 3 + 100] * 2 + dirt, axis=1)
    classes = served("classifier", points=clouds)
    parts = served("segmenter", points=clouds, category=np.array([1, 0], np.int32))
    for number, cloud in enumerate(clouds):
        own = pcgat.predict(models["classifier"], cloud)
        assert classes["class_name"][number].decode() == own.class_name
        assert_allclose(
            classes["probabilities"][number], [own.probabilities[name] for name in "aéc"], atol=1e-4
        )
        own = pcgat.predict(models["segmenter"], cloud, 1 - number)
        assert_array_equal(parts["parts"][number], own.parts)
        assert_allclose(parts["probabilities"][number].max(axis=1), own.confidence, atol=1e-4)
    assert served("classifier", "names")["class_names"][1].decode() == "é"


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("upsampler", {"points": np.zeros((1, 100_001, 3))}, "too large"),
        ("upsampler", {"points": np.full((1, 99, 3), np.inf)}, "not finite"),
        ("upsampler", {"points": np.ones((1, 99, 3))}, "too few points"),
        ("classifier", {"points": np.zeros((2000, 9, 3), "f4")}, "too large"),
        ("classifier", {"points": np.zeros((1, 0, 3), "f4")}, "not be empty"),
        ("classifier", {"points": np.full((1, 99, 3), np.nan, "f4")}, "not finite"),
        ("segmenter", {"points": normal(1, 99, 3), "category": np.array([2], "i4")}, "from 0 to 1"),
    ],
)
def test_a_bad_request_says_what_is_wrong(served, name, inputs, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        served(name, **inputs)


@pytest.mark.parametrize("shape", [(2000, 3), (1, 50, 4)])
def test_a_server_that_passes_on_any_shape_gets_a_message(folder, shape):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        loaded = tf.compat.v1.saved_model.load(session, ["serve"], str(folder / "classifier"))
        signature = loaded.signature_def["serving_default"]
        names = CallableOptions(
            feed=[signature.inputs["points"].name], fetch=[signature.outputs["class_name"].name]
        )
        with pytest.raises(tf.errors.InvalidArgumentError, match="must have shape"):
            session._make_callable_from_options(names)(normal(*shape))  # `run` would check the shape itself.


def test_exports_need_only_tensorflow_and_no_compiler(folder, models):
    functional = keras.Input((None, 3))
    neighbours = gcnma.layers.KNN(4)(functional)
    features = gcnma.layers.FEM()(pcgat.layers.AGConv(8)(functional, neighbours), neighbours)
    own = keras.Model(functional, pcgat.layers.GAFM(4)(features, neighbours))
    own.export(str(folder / "own"))
    np.save(folder / "in.npy", normal(2, 30, 3))
    script = """if True:
        import sys, numpy, tensorflow as tf
        sys.modules.update(dict.fromkeys(["gcnma", "pcgat", "pointcore"]))
        points = numpy.load("in.npy")
        own = tf.saved_model.load("own")
        numpy.save("out.npy", own.serve(points))
        requests = {"upsampler": {"points": points.astype(float)}, "classifier": {"points": points}}
        for name, inputs in (requests | {"segmenter": {"points": points, "category": [0, 1]}}).items():
            loaded = tf.saved_model.load(name)
            tensors = {key: tf.constant(values) for key, values in inputs.items()}
            print(*sorted(loaded.signatures["serving_default"](**tensors)))
    """
    result = run_python("-c", script, cwd=folder)
    assert result.stdout.splitlines() == ["points", "class_name probabilities", "parts probabilities"], (
        result.stderr
    )
    assert_allclose(np.load(folder / "out.npy"), own(normal(2, 30, 3)), atol=1e-5)
    for name in (*models, "own"):
        saved = SavedModel.FromString((folder / name / "saved_model.pb").read_bytes())
        assert name == "own" or b"CustomGradient" not in saved.SerializeToString()
        for function in saved.meta_graphs[0].graph_def.library.function:
            assert not function.attr["_XlaMustCompile"].b
            assert not any("PyFunc" in node.op for node in function.node_def)
    assert (
        len(list(tf.data.TFRecordDataset(str(folder / "segmenter/assets.extra/tf_serving_warmup_requests"))))
        == 2
    )


def test_a_failed_check_keeps_the_old_export(tmp_path, monkeypatch):
    (tmp_path / "1").mkdir()
    (tmp_path / "1" / "saved_model.pb").write_text("old")
    monkeypatch.setattr(gcnma.serving, "_upsample", lambda model, cloud: tf.tile(cloud, [4, 1]))
    with pytest.raises(InputError, match="failed its check"):
        gcnma.export(gcnma.GCNMA(**TINY), tmp_path / "1")
    assert [path.name for path in tmp_path.rglob("*")] == ["1", "saved_model.pb"]


def test_a_folder_of_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "thesis.tex").touch()
    assert "not a SavedModel" in fails(export, capsys, f"--output={tmp_path}")
