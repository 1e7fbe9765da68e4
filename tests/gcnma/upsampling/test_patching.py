import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import KDTree

from gcnma.upsampling import patching
from tests.helpers import normal


@pytest.mark.parametrize("count", [20, 64, 65, 3000])
@pytest.mark.parametrize("power", [1, 5], ids=["even", "uneven"])
def test_each_target_is_owned_once_from_a_patchs_core(count, power):
    points = normal(count, 3).astype(np.float64) ** power
    targets = np.flatnonzero(points[:, 0] > -1)
    patches = patching.cover(KDTree(points), targets, 64)
    assert_array_equal(np.sort(patches.rows[patches.owned]), targets)
    if count > 64:
        assert not patches.owned[:, int(patching.CORE * 64) :].any()
        assert patches.rows.size < 5 * count + 3 * 64
