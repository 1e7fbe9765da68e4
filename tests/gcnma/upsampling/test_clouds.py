import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from gcnma import GCNMA, InputError, upsample
from pointcore.clouds import farthest_points
from tests.helpers import TINY, sphere

BALL = sphere(8000)[farthest_points(sphere(8000), 1000)]
# Distances tie everywhere on a grid, so rounding decides unless the cloud is made canonical.
GRID = np.array([(x, y, abs(x - 12)) for x in range(25) for y in range(20)]) / 10
both_clouds = pytest.mark.parametrize("cloud", [BALL, GRID], ids=["ball", "grid"])


def spacing(cloud):
    return KDTree(cloud).query(cloud, 2)[0][:, 1]


@pytest.mark.parametrize("ratio", [2, 3, 4, 7, 16])
def test_new_points_are_on_the_surface_and_spread_out(ratio):
    dense = upsample(BALL, ratio)
    assert dense.shape == (1000 * ratio, 3) and dense.dtype == np.float64
    assert np.abs(np.linalg.norm(dense, axis=1) - 1).mean() < 0.01 * spacing(BALL).mean()
    assert spacing(dense).mean() > 0.75 * spacing(BALL).mean() / ratio**0.5


@both_clouds
def test_shuffling_only_shuffles(cloud):
    order = np.random.default_rng(0).permutation(len(cloud))
    assert_array_equal(upsample(cloud[order]).reshape(-1, 4, 3), upsample(cloud).reshape(-1, 4, 3)[order])


@both_clouds
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e6), (1e3, 0), (1e-3, 0)])
def test_moving_and_scaling_only_move_and_scale(cloud, scale, shift):
    assert_allclose((upsample(cloud * scale + shift) - shift) / scale, upsample(cloud), rtol=0, atol=1e-5)


def test_invalid_and_repeated_rows_change_nothing():
    dirty = np.vstack([[np.nan, 0, 0], BALL, BALL[:50], [0, np.inf, 0]])
    assert_array_equal(upsample(dirty), upsample(BALL))


@pytest.mark.parametrize("count", [16, 100])
def test_a_cloud_smaller_than_a_patch(count):
    cap = BALL[np.argsort(BALL[:, 2])[:count]]
    dense = upsample(cap.tolist())
    assert len(dense) == 4 * count and spacing(dense).mean() > 0.3 * spacing(cap).mean()
    assert np.abs(np.linalg.norm(dense, axis=1) - 1).mean() < 0.05 * spacing(cap).mean()


@pytest.mark.parametrize("kept", [[1, 1, 0], [1, 0, 0]], ids=["plane", "line"])
def test_flat_and_straight_clouds_stay_so(kept):
    assert_allclose(upsample(BALL * kept) * (1 - np.array(kept)), 0, atol=1e-9)


def test_tips_and_open_edges_do_not_grow():
    rod = sphere(20_000) * [0.03, 0.03, 1]
    sheet = np.random.default_rng(0).uniform(-1, 1, (8000, 3)) * [1, 0, 1]
    for surface in (rod, sheet):
        cloud = surface[farthest_points(surface, 600)]
        assert np.abs(upsample(cloud)).max() < 1 + 0.5 * spacing(cloud).mean()


def test_any_model_gives_its_own_ratio():
    assert upsample(BALL, model=GCNMA(3, **TINY, patch_size=64)).shape == (3000, 3)


@pytest.mark.parametrize(
    ("points", "ratio", "message"),
    [
        (np.empty((0, 3)), 4, "too few points.* 0 distinct"),
        (np.ones((500, 3)), 4, "too few points.* 1 distinct"),
        (np.full((500, 3), np.nan), 4, "too few points.* 0 distinct"),
        (BALL[:15], 4, "too few points.* 15 distinct"),
        (BALL[:, :2], 4, r"shape \(N, 3\), not \(1000, 2\)"),
        (BALL[None], 4, r"shape \(N, 3\)"),
        ("scan.ply", 4, "real numbers"),
        (BALL, 1, "`ratio`"),
        (BALL, 2.5, "`ratio`"),
        (BALL, 10**9, "limit"),
    ],
)
def test_refusals_are_one_line(points, ratio, message):
    with pytest.raises(InputError, match=message) as caught:
        upsample(points, ratio)
    assert "\n" not in str(caught.value)
