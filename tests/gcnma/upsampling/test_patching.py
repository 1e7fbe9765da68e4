import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import KDTree

from gcnma.upsampling import patching
from tests.helpers import normal


@pytest.mark.parametrize("count", [20, 256, 257, 3000, 12_000])
@pytest.mark.parametrize("power", [1, 5], ids=["even", "uneven"])
def test_each_target_is_owned_once_by_a_patch_that_holds_its_nearest_neighbour(count, power):
    points = normal(count, 3).astype(np.float64) ** power
    targets = np.flatnonzero(points[:, 0] > -1)
    patches = patching.make_patches(KDTree(points), targets, 256)
    assert_array_equal(np.sort(patches.rows[patches.owned]), targets)
    assert patches.rows.size < 1.7 * len(targets) + 2 * 256
    nearest = KDTree(points).query(points, 2)[1][:, 1]
    held = [
        np.isin(nearest[rows[owned]], rows) for rows, owned in zip(patches.rows, patches.owned, strict=True)
    ]
    assert np.concatenate(held).mean() > 0.99 and all(len(set(rows)) == len(rows) for rows in patches.rows)
