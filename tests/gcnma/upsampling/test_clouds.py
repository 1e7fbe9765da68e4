import signal
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from gcnma import GCNMA, InputError, upsample
from gcnma.upsampling import clouds, densifier, network, patching
from gcnma.upsampling.options import resolve_model
from pointcore.models import inference
from tests.helpers import TINY, even, sphere

BALL = even(sphere(8000), 1000)
SHEET = even(np.random.default_rng(0).uniform(-1, 1, (8000, 3)) * [1, 1, 0], 1000)
# Distances tie everywhere on a grid, so rounding decides unless the cloud is made canonical.
GRID = np.array([(x, y, abs(x - 12)) for x in range(25) for y in range(20)]) / 10
both_clouds = pytest.mark.parametrize("cloud", [BALL, GRID], ids=["ball", "grid"])


def spacing(cloud):
    return KDTree(cloud).query(cloud, 2)[0][:, 1]


def torus(count):
    around, across = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, count))
    radius = 1 + 0.2 * np.cos(across)
    return np.column_stack([radius * np.cos(around), radius * np.sin(around), 0.2 * np.sin(across)])


def off_torus(points):
    return abs(np.hypot(np.hypot(points[:, 0], points[:, 1]) - 1, points[:, 2]) - 0.2)


@pytest.mark.parametrize("ratio", [1.5, 2, 3, 4, 7, 16])
def test_new_points_are_on_the_surface_and_spread_out(ratio):
    dense = upsample(BALL, ratio)
    assert dense.shape == (1000 * ratio, 3) and dense.dtype == np.float64
    assert np.abs(np.linalg.norm(dense, axis=1) - 1).mean() < 0.01 * spacing(BALL).mean()
    assert spacing(dense).mean() > 0.75 * spacing(BALL).mean() / ratio**0.5


def test_a_second_pass_keeps_to_the_surface_and_stays_even():
    ring = even(torus(16_000), 2000)
    (error, evenness), (later_error, later_evenness) = (
        (off_torus(dense).mean(), np.quantile(spacing(dense), 0.05) / spacing(dense).mean())
        for dense in (upsample(ring, 4), upsample(ring, 16))
    )
    assert later_error < 1.5 * error and min(evenness, later_evenness) > 0.7


@both_clouds
def test_shuffling_only_shuffles(cloud):
    order = np.random.default_rng(0).permutation(len(cloud))
    assert_array_equal(upsample(cloud[order]).reshape(-1, 4, 3), upsample(cloud).reshape(-1, 4, 3)[order])


@both_clouds
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e6), (1e3, 0), (1e-3, 0)])
def test_moving_and_scaling_only_move_and_scale(cloud, scale, shift):
    assert_allclose((upsample(cloud * scale + shift) - shift) / scale, upsample(cloud), rtol=0, atol=1e-5)


def test_invalid_and_repeated_rows_change_nothing():
    dirty = np.vstack([[np.nan, 0, 0], BALL, BALL[:50], [0, np.inf, 0], np.zeros((9, 3))])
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
        cloud = even(surface, 600)
        assert np.abs(upsample(cloud)).max() < 1 + 0.5 * spacing(cloud).mean()


STRAYS = np.vstack(
    [np.random.default_rng(0).uniform(-9, 9, (60, 3)), 0.01 * sphere(4) + [3, 0, 0], [0, 0, 1.7]]
)


def test_at_a_whole_ratio_each_point_has_its_own_rows_and_a_stray_is_repeated():
    nearly_repeated = BALL[:3] + 1e-9
    cloud = np.random.default_rng(0).permutation(np.vstack([BALL, STRAYS, nearly_repeated]))
    dense, parents = upsample(cloud, return_parents=True)
    assert_array_equal(parents, np.repeat(np.arange(1068), 4))
    is_stray = np.isin(cloud[parents, 0], STRAYS[:, 0])
    assert_array_equal(dense[is_stray], cloud[parents[is_stray]])
    assert abs(np.linalg.norm(dense[~is_stray], axis=1) - 1).max() < 0.02
    assert np.linalg.norm(dense - cloud[parents], axis=1).max() < 1.5 * spacing(BALL).mean()


@pytest.mark.parametrize("amount", [{"ratio": 3.5}, {"count": 3728}])
def test_at_any_other_ratio_a_stray_appears_once_and_the_count_stays_exact(amount):
    cloud = np.vstack([[np.nan] * 3, BALL, BALL[:5], STRAYS])
    dense, parents = upsample(cloud, **amount, return_parents=True)
    assert len(dense) == 3728 and abs(np.linalg.norm(dense[:-65], axis=1) - 1).max() < 0.02
    assert_array_equal(dense[-65:], STRAYS)
    assert spacing(dense[:-65]).min() > 0.05 * spacing(BALL).mean()
    assert_array_equal(np.unique(parents), [*range(1, 1001), *range(1006, 1071)])
    assert np.linalg.norm(dense - cloud[parents], axis=1).max() < 1.5 * spacing(BALL).mean()


def test_a_model_given_by_path_is_loaded_once_until_it_changes(tmp_path):
    GCNMA(2, **TINY, patch_size=64).save_to_preset(tmp_path)
    assert resolve_model(tmp_path) is resolve_model(str(tmp_path))
    GCNMA(3, **TINY, patch_size=64).save_to_preset(tmp_path)
    assert resolve_model(tmp_path).ratio == 3


def test_an_interrupt_does_not_wait_for_the_rest_of_a_tile(monkeypatch):
    batches = []

    def slow(self, patches, anchored):
        batches.append(len(patches))
        if len(batches) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.05)
        return np.repeat(patches, 4, axis=1)

    monkeypatch.setattr(network.Network, "_run", slow)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
    with pytest.raises(KeyboardInterrupt):
        upsample(sphere(60_000))
    assert len(batches) < 40  # Its two tiles have about 180.


def test_gaps_and_holes_stay_empty():
    step = spacing(SHEET).mean()
    holed = SHEET[np.linalg.norm(SHEET, axis=1) > 4 * step]
    dense = upsample(np.vstack([holed, holed[::-1] * -1 + [0, 0, 3 * step]]))
    assert np.linalg.norm(dense[:, :2], axis=1).min() > 3.3 * step
    off_sheet = abs(abs(dense[:, 2] - 1.5 * step) - 1.5 * step)
    assert off_sheet.max() < 0.3 * step and np.quantile(off_sheet, 0.99) < 0.1 * step


def test_the_ratio_multiplies_the_local_density():
    dense = upsample(np.vstack([SHEET, SHEET * 30 + [33, 0, 0]]), 2.5)
    assert abs(np.sum(dense[:, 0] < 2) - 2500) < 25


@pytest.mark.parametrize("ratio", [4, 16])
def test_tiles_leave_no_seams(ratio, monkeypatch):
    whole = upsample(BALL, ratio)
    monkeypatch.setattr(densifier, "TILE_POINTS", 150 * ratio)
    tiled = upsample(BALL, ratio)
    figures = [
        (np.quantile(spacing(dense), 0.02), np.quantile(KDTree(dense).query(sphere(50_000, 1))[0], 0.999))
        for dense in (tiled, whole)
    ]
    assert_allclose(*figures, rtol=0.06)


def test_the_borders_of_cells_are_covered_as_well_as_their_insides(monkeypatch):
    count, rng, cut = 4000, np.random.default_rng(0), []
    sheet = even(rng.random((5 * count, 3)) * [1, 1, 0], count)

    def recorded(tree, *arguments):
        cut.append((tree.data, patching.make_patches(tree, *arguments)))
        return cut[-1][1]

    monkeypatch.setattr(network, "make_patches", recorded)
    dense = upsample(sheet)
    ((snapped, patches),) = cut
    cells = np.empty(count, int)
    cells[patches.rows[patches.owned]] = np.nonzero(patches.owned)[0]
    probes = rng.uniform(0.05, 0.95, (100_000, 3)) * [1, 1, 0]
    first, second = cells[KDTree(snapped / snapped.max()).query(probes, 2)[1]].T
    gaps = KDTree(dense).query(probes)[0] ** 2
    assert gaps[first != second].mean() < 1.15 * gaps[first == second].mean()


def test_the_first_small_calls_do_not_compile_and_differ_only_in_rounding(monkeypatch):
    model, compiled = GCNMA.from_preset("gcnma_x4"), upsample(BALL)
    monkeypatch.setattr(clouds, "UNCOMPILED_CALLS", 1)
    monkeypatch.setattr(inference, "_traced", lambda *_: pytest.fail("compiled"))
    assert_allclose(upsample(BALL, model=model), compiled, atol=1e-4)
    with pytest.raises(pytest.fail.Exception):
        upsample(BALL, model=model)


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
        (BALL, 0.9, "`ratio`"),
        (BALL, np.nan, "`ratio`"),
        (BALL, 10**9, "limit"),
    ],
)
def test_refusals_are_one_line(points, ratio, message):
    with pytest.raises(InputError, match=message) as caught:
        upsample(points, ratio)
    assert "\n" not in str(caught.value)
