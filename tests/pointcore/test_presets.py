import json
import os
import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pcgat
from gcnma import GCNMA, InputError
from tests.helpers import DEPARTURES, TINY, normal, randomise, run_python


@pytest.fixture
def model():
    model = GCNMA(3, **TINY | DEPARTURES)
    randomise(model)
    return model


def test_round_trip(model, tmp_path):
    GCNMA(**TINY).save_to_preset(tmp_path)
    model.save_to_preset(tmp_path)
    loaded = GCNMA.from_preset(tmp_path)
    assert loaded.arguments() == model.arguments()
    assert_array_equal(loaded(normal(1, 20, 3)), model(normal(1, 20, 3)))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.json", "weights.h5"]


def test_opens_under_the_other_keras(model, tmp_path):
    model.save_to_preset(tmp_path / "preset")
    np.save(tmp_path / "in.npy", normal(1, 20, 3))
    script = """if True:
        import gcnma, numpy, tensorflow
        model = gcnma.GCNMA.from_preset("preset")
        assert isinstance(model, tensorflow.keras.Model)
        numpy.save("out.npy", model(numpy.load("in.npy")))
    """
    other = "0" if os.environ.get("TF_USE_LEGACY_KERAS") == "1" else "1"
    result = run_python("-c", script, cwd=tmp_path, TF_USE_LEGACY_KERAS=other)
    assert result.returncode == 0, result.stderr
    assert_allclose(np.load(tmp_path / "out.npy"), model(normal(1, 20, 3)), atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "needs a newer"),
        ({"model": "Classifier"}, "describes a Classifier"),
        ({"arguments": {"ratio": 3}}, "weights.h5"),
        ({"arguments": {"colour": 3}}, "config.json.*colour"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(model, tmp_path, change, message):
    model.save_to_preset(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=message):
        GCNMA.from_preset(tmp_path)


@pytest.mark.parametrize("name", ["config.json", "weights.h5"])
def test_a_truncated_file_is_named(model, tmp_path, name):
    model.save_to_preset(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:100])
    with pytest.raises(InputError, match=name):
        GCNMA.from_preset(tmp_path)


def test_another_kind_of_model_is_named(model, tmp_path):
    with pytest.raises(InputError, match=r"must be a Classifier, .*a PartSegmenter, .* not a GCNMA"):
        pcgat.export(model, tmp_path)


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(InputError, match="gcnma_x4"):
        GCNMA.from_preset("gcnma_x9")


@pytest.mark.parametrize("how", ["link", "soft link", "external", "virtual"])
def test_weights_that_stand_for_another_file_are_refused(model, tmp_path, how):
    model.save_to_preset(tmp_path)
    other, name = shutil.copy(tmp_path / "weights.h5", tmp_path / "other.h5"), "model/mode/kernel"
    with h5py.File(tmp_path / "weights.h5", "r+") as file:
        shape = file.pop(name).shape
        if how == "external":
            file.create_dataset(name, shape, "f4", external=[(str(other), 0, 4096)])
        elif how == "virtual":
            layout = h5py.VirtualLayout(shape, "f4")
            layout[:] = h5py.VirtualSource(other, name, shape)
            file.create_virtual_dataset(name, layout)
        elif how == "link":
            file[name] = h5py.ExternalLink(other, name)
        else:
            file["elsewhere"], file[name] = h5py.ExternalLink(other, "/"), h5py.SoftLink(f"/elsewhere/{name}")
    with pytest.raises(InputError, match="link to another file"):
        GCNMA.from_preset(tmp_path)
