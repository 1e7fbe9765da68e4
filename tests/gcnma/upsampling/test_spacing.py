import numpy as np
import pyproj
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from gcnma import InputError, io, upsample, upsample_file
from pointcore.geometry.thinning import thinned_rows
from tests.helpers import even, sphere

POOL = sphere(12_000)
UNEVEN = POOL[np.random.default_rng(0).random(len(POOL)) < 0.03 * 10 ** (POOL[:, 2] / 2 + 0.5)]
SHEET = even(np.random.default_rng(0).uniform(-10, 10, (8000, 3)) * [1, 1, 0], 1000)
HOLED = SHEET[np.linalg.norm(SHEET, axis=1) > 2.5]


def test_an_uneven_cloud_is_filled_evenly_and_its_own_points_come_first():
    spacing = (4 * np.pi / 8000) ** 0.5
    dense, parents = upsample(np.vstack([[np.nan] * 3, UNEVEN]), spacing=spacing, return_parents=True)
    assert_array_equal(dense[: len(UNEVEN)], UNEVEN)
    assert abs(len(dense) / 8000 - 1) < 0.15 and abs(np.mean(dense[:, 2] > 0) - 0.5) < 0.04
    assert np.mean(KDTree(dense).query(sphere(5000, 1))[0] < spacing) > 0.98
    assert abs(np.linalg.norm(dense, axis=1) - 1).max() < 0.25 * spacing
    assert_allclose(
        np.linalg.norm(dense - UNEVEN[parents - 1], axis=1), KDTree(UNEVEN).query(dense)[0], atol=1e-4
    )


def test_a_dense_cloud_gets_nothing(tmp_path):
    assert_array_equal(upsample(SHEET, spacing=1), SHEET)
    io.write(tmp_path / "a.las", io.PointCloud(SHEET))
    assert upsample_file(tmp_path / "a.las", tmp_path / "b.las", spacing=1).added == 0


@pytest.mark.parametrize(("max_distance", "is_open"), [(None, True), (4, True), (12, False)])
def test_a_hole_wider_than_max_distance_stays_open(max_distance, is_open):
    dense = upsample(HOLED, spacing=0.25, max_distance=max_distance)
    nearest = np.linalg.norm(dense, axis=1).min()
    assert nearest > 1.9 if is_open else nearest < 0.25
    assert abs(dense).max() < (10.7 if is_open else 12)


def test_order_place_and_unit_change_nothing():
    moved = upsample(UNEVEN[::-1] * 50 + 1e6, spacing=3)
    assert_allclose(
        (moved[len(UNEVEN) :] - 1e6) / 50, upsample(UNEVEN, spacing=0.06)[len(UNEVEN) :], atol=1e-5
    )


@pytest.mark.parametrize(("crs", "unit"), [(None, 1), ("EPSG:26910", 1), ("EPSG:2992", 0.3048)])
def test_density_is_per_square_metre(crs, unit, tmp_path):
    io.write(tmp_path / "a.las", io.PointCloud(SHEET / unit + 5e5, crs=crs and pyproj.CRS(crs)))
    report = upsample_file(tmp_path / "a.las", tmp_path / "b.las", density=12)
    assert abs((report.added + report.measured) / (12 * 400) - 1) < 0.15
    assert any("in metres" in note for note in report.notes) == (crs is None)


def test_resampling_to_a_spacing_removes_noise_first(tmp_path):
    noisy = SHEET + np.random.default_rng(0).normal(0, 0.05, SHEET.shape)
    io.write(tmp_path / "a.npy", io.PointCloud(noisy))
    report = upsample_file(tmp_path / "a.npy", tmp_path / "b.npy", spacing=0.3, resample=True)
    assert report.measured == 0 and io.read(report.output).points[:, 2].std() < 0.03


def test_a_ratio_of_one_removes_noise_and_moves_nothing_along_the_surface(tmp_path):
    ball = even(POOL, 2000)
    noisy = ball * np.random.default_rng(0).normal(1, 0.008, (2000, 1))
    clean = upsample(np.vstack([noisy, [9, 9, 9]]), 1)[:-1]
    radii = np.linalg.norm(clean, axis=1, keepdims=True)
    assert (
        abs(radii - 1).mean() < 0.55 * 0.008 * 0.8
        and np.linalg.norm(clean / radii - ball, axis=1).max() < 0.01
    )
    io.write(tmp_path / "a.npy", io.PointCloud(noisy))
    assert upsample_file(tmp_path / "a.npy", tmp_path / "b.npy", 1, resample=True).added == 2000
    with pytest.raises(InputError, match="1 to resample"):
        upsample_file(tmp_path / "a.npy", tmp_path / "b.npy", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spacing": 1e-4}, "past the limit"),
        ({"spacing": 1e-200}, "past the limit"),
        ({"spacing": 0}, "above 0"),
        ({"density": -1}, "`density`"),
        ({"spacing": np.inf}, "`spacing`"),
        ({"spacing": 1, "ratio": 2}, "not both"),
        ({"spacing": 1, "density": 2}, "not both"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        upsample(SHEET, **options)


@pytest.mark.parametrize("seed", range(5))
def test_thinning_keeps_points_apart_and_leaves_no_gap(seed):
    rng = np.random.default_rng(seed)
    points, radius = rng.normal(size=(3000, 3)) ** 3, rng.uniform(0.05, 1)
    tree = KDTree(points[thinned_rows(points, radius, rng.permutation(3000))])
    assert tree.query(tree.data, 2)[0][:, 1].min() > radius and tree.query(points)[0].max() < 1.6 * radius
