import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # As the commands do, so that both round alike.
# The tests spend their time compiling, not running what they compiled.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")

from gcnma.upsampling import clouds
from pointcore.backend import keras


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def same_rounding_in_every_call(monkeypatch):
    monkeypatch.setattr(clouds, "UNCOMPILED_CALLS", 0)


@pytest.fixture
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are absent")
    return folder
