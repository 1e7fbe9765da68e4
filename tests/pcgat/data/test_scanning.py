import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import KDTree

from pcgat import data, io
from pcgat.data.scanning import visible_rows
from tests.helpers import even, sphere

BALL = even(sphere(4000), 600)


@pytest.fixture
def balls(tmp_path):
    for number in range(3):
        io.write(
            tmp_path / f"{number}.npy", io.PointCloud(BALL, {"label": (BALL[:, 0] > 0).astype(np.uint8)})
        )
    return tmp_path


def batch(folder, split="train", **options):
    options = {"task": "segmentation", "num_points": 100, "oversampling": 6, "stretch": 1} | options
    inputs, labels = next(data.load(folder, split, **options).as_numpy_iterator())
    return inputs, inputs["points"], labels


def test_a_sensor_sees_the_cap_of_a_ball_that_faces_it():
    seen = np.isin(np.arange(600), visible_rows(BALL, np.array([3.0, 0, 0])))
    assert seen[BALL[:, 0] > 0.45].all() and not seen[BALL[:, 0] < 0.1].any()  # The horizon is at 1/3.


@pytest.mark.parametrize(
    ("setting", "least", "most"), [("one_sided_fraction", 0.45, 0.9), ("cut_fraction", 0.1, 0.45)]
)
def test_a_partial_scan_keeps_each_points_label(balls, setting, least, most):
    _, points, labels = batch(balls, **{setting: 1})
    assert least < np.median(np.linalg.norm(points.mean(axis=1), axis=1)) < most
    clear = abs(points[..., 0]) > 0.02
    assert_array_equal(labels[clear], points[..., 0][clear] > 0)


def test_a_scan_with_too_few_points_is_filled_in_on_its_surface(balls):
    inputs, points, labels = batch(balls, one_sided_fraction=1, num_points=600, oversampling=1)
    assert "lengths" not in inputs and (labels >= 0).all()
    assert (
        len(np.unique(points[0], axis=0)) == 600 and np.linalg.norm(points.mean(axis=1), axis=1).min() > 0.4
    )
    assert abs(np.linalg.norm(points, axis=-1) - 1).max() < 0.05


def test_only_a_share_of_the_clouds_get_noise(balls):
    _, points, _ = batch(balls, jitter=0.05, jitter_fraction=0.3)
    assert 3 < (np.linalg.norm(points, axis=-1).std(axis=1) > 0.03).sum() < 16


def test_a_warp_moves_neighbours_together(balls):
    _, points, _ = batch(balls, warp=0.1, num_points=600, oversampling=1)
    radii = np.linalg.norm(points[0], axis=1)
    nearest = KDTree(points[0]).query(points[0], 2)[1][:, 1]
    assert radii.std() > 0.03 and np.corrcoef(radii, radii[nearest])[0, 1] > 0.9


@pytest.mark.parametrize(("up_axis", "up"), [("y", 1), ("z", 2)])
def test_clutter_is_an_unlabelled_floor_or_wall(balls, up_axis, up):
    _, points, labels = batch(balls, clutter_fraction=1, up_axis=up_axis)
    patches = [cloud[own == -1] for cloud, own in zip(points, labels, strict=True)]
    flat = [np.ptp(patch, axis=0).argmin() for patch in patches]
    assert set(flat) == {0, 1, 2} and all(3 <= len(patch) <= 20 for patch in patches)
    assert all(patch[0, up] < -0.8 for patch, axis in zip(patches, flat, strict=True) if axis == up)


def test_validation_is_never_changed(balls):
    changed = batch(balls, "validation", one_sided_fraction=1, cut_fraction=1, clutter_fraction=1)
    assert_array_equal(changed[1], batch(balls, "validation")[1])
