"""What users stored with an earlier release. These files are never made again: a new format adds a folder."""

import inspect
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gcnma
import pcgat  # noqa: F401  Registers its layers.
from pointcore.backend import IS_LEGACY, keras
from tests.helpers import ROOT
from tools import train

KERAS = "tf_keras" if IS_LEGACY else "keras_3"
every_format = pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda p: p.name
)


@every_format
def test_a_run_folder_opens_and_resumes(folder, tmp_path, capsys):
    run, arrays = shutil.copytree(folder / "run", tmp_path / "run"), np.load(folder / "arrays.npz")
    assert_allclose(gcnma.GCNMA.from_preset(run)(arrays["points"]), arrays["run"], atol=1e-4)
    train.main([f"--flagfile={run}/flags.cfg", f"--run_dir={run}", "--epochs=2"])
    output = capsys.readouterr().out
    assert "Resuming from step 2\n" in output and "Finished at step 4" in output


@every_format
@pytest.mark.parametrize("name", ["layers", "gcnma"])
def test_a_keras_file_opens(folder, name):
    if IS_LEGACY and name == "layers" and "optional" not in inspect.signature(keras.Input).parameters:
        pytest.skip("this tf-keras cannot read the input layer of the later one that wrote the file")
    model, arrays = keras.models.load_model(folder / f"{name}_{KERAS}.keras"), np.load(folder / "arrays.npz")
    assert_allclose(model(arrays["points"]), arrays[f"{name}_{KERAS}"], atol=1e-4)
