"""What users stored with an earlier release. These files are never made again: a new format adds a folder."""

import gzip
import inspect
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gcnma
import pcgat
from pointcore.backend import IS_LEGACY, keras
from tests.helpers import ROOT
from tools import train

KERAS = "tf_keras" if IS_LEGACY else "keras_3"
STORED = ROOT / "tests" / "stored"
FIRST = STORED / "format_1"


def test_a_run_folder_opens_and_resumes(tmp_path, capsys):
    run, arrays = shutil.copytree(FIRST / "run", tmp_path / "run"), np.load(FIRST / "arrays.npz")
    assert_allclose(gcnma.GCNMA.from_preset(run)(arrays["points"]), arrays["run"], atol=1e-4)
    train.main([f"--flagfile={run}/flags.cfg", f"--run_dir={run}", "--epochs=2"])
    output = capsys.readouterr().out
    assert "Resuming from step 2\n" in output and "Finished at step 4" in output


@pytest.mark.parametrize("name", ["layers", "gcnma"])
def test_a_keras_file_opens(name):
    if IS_LEGACY and name == "layers" and "optional" not in inspect.signature(keras.Input).parameters:
        pytest.skip("this tf-keras cannot read the input layer of the later one that wrote the file")
    model, arrays = keras.models.load_model(FIRST / f"{name}_{KERAS}.keras"), np.load(FIRST / "arrays.npz")
    assert_allclose(model(arrays["points"]), arrays[f"{name}_{KERAS}"], atol=1e-4)


@pytest.mark.parametrize("name", ["classifier", "segmenter"])
def test_a_keras_file_of_pcgat_opens_with_its_16_bit_colours(name, tmp_path):
    (tmp_path / "a.keras").write_bytes(gzip.decompress((FIRST / f"{name}_{KERAS}.keras.gz").read_bytes()))
    model, arrays = keras.models.load_model(tmp_path / "a.keras"), np.load(FIRST / f"pcgat_{KERAS}.npz")
    inputs = {"points": arrays["points"], "category": np.int32([1, 0])}
    assert_allclose(model(inputs), arrays[f"{name}_{KERAS}"], atol=1e-4)
    if name == "classifier":
        probabilities = pcgat.predict(tmp_path / "a.keras", arrays["points"][0]).probabilities
        assert_allclose([probabilities[label] for label in "012"], arrays[f"predicted_{KERAS}"], atol=1e-5)


def test_a_preset_of_a_users_network_opens():
    folder = STORED / "format_2"
    model, arrays = pcgat.CustomClassifier.from_preset(folder / KERAS), np.load(folder / f"{KERAS}.npz")
    assert (model.class_names, model.colour_range) == (("a", "b"), 255)
    assert_allclose(model(arrays["points"]), arrays["logits"], atol=1e-5)
