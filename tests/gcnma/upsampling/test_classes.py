import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

import gcnma
from gcnma import io, upsample_file
from pointcore.geometry.terrain import Terrain
from tests.helpers import even, sphere

RNG = np.random.default_rng(0)


def hills(plan):
    return np.column_stack([plan[:, :2], 3 * np.sin(plan[:, 0] / 8) + 0.3 * plan[:, 1]])


def new_points(folder, parts, **settings):
    """Takes each class's points, and gives each one's new ones."""
    classes = np.repeat(list(parts), [len(points) for points in parts.values()])
    io.write(folder / "in.ply", io.PointCloud(np.vstack(list(parts.values())), {"classification": classes}))
    report = upsample_file(folder / "in.ply", folder / "out.ply", jit_compile=True, **settings)
    new = io.read(report.output).take(np.arange(report.measured, report.measured + report.added))
    return {code: new.points[new.attributes["classification"] == code] for code in parts}


@pytest.mark.parametrize("settings", [{}, {"density": 3}, {"resample": True}], ids=str)
def test_each_class_keeps_to_its_own_surface(settings, tmp_path):
    ground, grass = hills(RNG.uniform(0, 40, (1500, 2))), hills(RNG.uniform(10, 30, (600, 2))) + [0, 0, 0.4]
    new = new_points(tmp_path, {2: ground, 3: grass, 9: ground[:5] + [0, 0, 1]}, **settings)
    assert len(new[2]) > 2000 and len(new[3]) > 400 and not len(new[9])
    assert np.quantile(abs(new[2] - hills(new[2]))[:, 2], 0.99) < 0.03
    assert np.quantile(abs(new[3] - hills(new[3]) - [0, 0, 0.4])[:, 2], 0.99) < 0.1


def test_ground_at_a_cliff_has_one_height_and_stays_near_its_two_levels(tmp_path):
    plan = RNG.uniform(0, 40, (1500, 2))
    new = new_points(tmp_path, {2: np.column_stack([plan, 12 * (plan[:, 0] > 20)])})[2]
    assert abs(new[:, 2] - 6).max() < 7.9
    assert_allclose(new[abs(new[:, 0] - 20) > 5, 2] % 12, 0, atol=1e-6)


def test_a_class_2_that_is_no_terrain_is_an_ordinary_surface(tmp_path):
    new = new_points(tmp_path, {2: even(sphere(5000), 600)})[2]
    assert len(new) == 1800 and abs(np.linalg.norm(new, axis=1) - 1).max() < 0.02


def test_the_spline_is_scipys_and_smooths_as_much_as_the_noise_needs():
    ground, places = hills(RNG.uniform(0, 40, (1500, 2))), RNG.uniform(5, 35, (20, 3))
    plan = KDTree(ground * [1, 1, 0])
    exact, noisy = Terrain(plan, ground[:, 2]), Terrain(plan, ground[:, 2] + RNG.normal(0, 0.2, 1500))
    assert noisy.smoothing > 50 * exact.smoothing
    for place, lifted in zip(places, noisy.lifted(places), strict=True):
        distances, rows = plan.query(place * [1, 1, 0], noisy.count)
        spline = RBFInterpolator(
            ground[rows, :2] / distances[-1], noisy.measured[rows], smoothing=noisy.smoothing
        )
        assert_allclose(lifted, [*place[:2], *spline(place[None, :2] / distances[-1])], atol=1e-3)


def test_real_ground_is_as_true_as_a_splines(real_data):
    figures = gcnma.evaluate(real_data / "files" / "airborne_lambert93_nir_extra_bytes_v14.laz").mean
    assert figures["ground_rmse_ratio"] < 1.05
