import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointcore.units import units_of
from tests.helpers import sphere

CUBE = np.random.default_rng(0).random((2000, 3))
GRID = np.array([(x, 0, z) for x in range(20) for z in range(300)], float)


@pytest.mark.parametrize(
    "points",
    [sphere(2000), sphere(2000) * [0.003, 0.003, 1], CUBE * [1, 1e-4, 9], CUBE * [1, 1, 0], GRID / 50],
    ids=["ball", "mast", "wall", "floor", "gridded wall"],
)
def test_steep_objects_near_the_origin_are_not_taken_for_degrees(points):
    assert_array_equal(units_of(points + 5).factors, 1)
