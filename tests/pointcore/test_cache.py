import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointcore.data.cache import cached

ROWS = np.random.default_rng(0).random((3, 900, 3))
DAMAGES = {
    "none": lambda content: content,
    "empty": lambda content: b"",
    "cut short": lambda content: content[:-100],
    "one wrong byte": lambda content: content[:20_000] + bytes([content[20_000] ^ 1]) + content[20_001:],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_cache_is_made_again_only_if_it_is_damaged(damage, tmp_path):
    prepared = []

    def prepare(number):
        prepared.append(number)
        return [{"rows": ROWS[number]}]

    path = cached("settings", [], 3, prepare, tmp_path)
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    with h5py.File(cached("settings", [], 3, prepare, tmp_path)) as file:
        assert_array_equal(file["rows"], ROWS.reshape(-1, 3))
    assert len(prepared) == (3 if damage == "none" else 6)
