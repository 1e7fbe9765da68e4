import numpy as np
import pytest
from numpy.testing import assert_allclose

from gcnma import upsample
from pointcore.geometry.terraces import unterraced
from pointcore.geometry.vectors import unit

PITCH, STEP = 0.002, 0.004
RAYS = np.array([(u * PITCH, v * PITCH, 1) for u in range(-45, 45) for v in range(-20, 20)])


def true_disparities(rays):
    """A slanting wall, with a nearer board in front of its upper half."""
    return 0.4 + 0.4 * rays[:, 0] + 0.15 * (rays[:, 1] > PITCH / 2)


FRAME = RAYS / (STEP * np.round(true_disparities(RAYS) / STEP))[:, None]


def errors(points):
    """In steps, away from the edge between the two."""
    rays = points / points[:, 2:]
    return abs(1 / points[:, 2] - true_disparities(rays))[abs(rays[:, 1] - PITCH / 2) > PITCH] / STEP


def test_points_slide_along_their_rays_and_still_round_to_what_was_measured():
    smooth = unterraced(FRAME)
    assert_allclose(unit(smooth), unit(FRAME))
    assert abs(1 / smooth[:, 2] - 1 / FRAME[:, 2]).max() < 0.501 * STEP
    assert errors(smooth).mean() < 0.3 * errors(FRAME).mean()
    assert_allclose(unterraced(-FRAME[:, [2, 0, 1]]), -smooth[:, [2, 0, 1]])


@pytest.mark.parametrize("ratio", [1, 4])
@pytest.mark.parametrize("sensor", [None, (5, 6, 7)])
def test_new_points_lie_on_the_slope_and_not_on_its_terraces(ratio, sensor):
    place = np.array(sensor or (0, 0, 0))
    dense = upsample(FRAME + place, ratio, sensor=sensor) - place
    assert errors(dense).mean() < 0.35 * errors(FRAME).mean() and errors(dense).max() < 1


def test_other_clouds_in_levels_are_left_alone():
    plan = np.random.default_rng(0).uniform(-1, 1, (5000, 2))
    grid = np.array([(x, y) for x in range(70) for y in range(70)]) / 35 - 1
    turned = grid @ [[0.8, 0.6], [-0.6, 0.8]]
    for places, height in ((plan, 3), (grid, 3), (grid, 30), (turned, 3)):  # Stairs, seen from above.
        assert unterraced(np.column_stack([places, height + np.round(places[:, 0] * 10) / 10])) is None
    assert unterraced(RAYS / (RAYS @ [0.4, 0.1234, 0.4])[:, None]) is None
