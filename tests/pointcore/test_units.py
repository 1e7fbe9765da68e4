import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from pointcore import io
from pointcore.geometry.units import METRES_PER_DEGREE, units_of
from pointcore.io.crs import LOCAL, stated_crs
from pointcore.messages.errors import InputError
from tests.helpers import sphere

CUBE = np.random.default_rng(0).random((2000, 3))
U, V, W = CUBE.T
GRID = np.array([(x, 0, z) for x in range(20) for z in range(300)], float)
RELIEFS = {
    "hills": np.sin(6 * U) * np.cos(5 * V),
    "slope": 0.7 * U + 0.3 * V,
    "rough slope": U + 0.1 * W,
    "city": 1.0 * ((8 * U % 1 > 0.5) & (8 * V % 1 > 0.5)),
}
AT_60_NORTH = [METRES_PER_DEGREE / 2, METRES_PER_DEGREE, 1]


def tile(heights, width=0.01):
    return np.column_stack([10 + width * U, 60 + width * V, 100 + heights])


@pytest.mark.parametrize(
    "points",
    [
        sphere(2000),
        sphere(2000) * [0.003, 0.003, 1],
        CUBE * [0.003, 0.003, 1],
        CUBE * [1, 1e-4, 9],
        CUBE * [1, 1, 0],
        CUBE * [0, 0, 1],
        GRID / 50,
        np.column_stack([U, V, RELIEFS["hills"]]) / 1000,
    ],
    ids=["ball", "mast", "rod", "wall", "floor", "line", "gridded wall", "tiny hills"],
)
def test_steep_objects_near_the_origin_are_not_taken_for_degrees(points):
    units = units_of(points + 5)
    assert_array_equal(units.factors, 1)
    assert units.notes == ()


@pytest.mark.parametrize("turns", [1, 0.5], ids=["whole", "one side"])
@pytest.mark.parametrize("radius", [0.01, 0.15])
def test_a_leaning_column_is_in_lengths(radius, turns):
    angles = 2 * np.pi * turns * U
    column = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), 3 * V])
    for tilt in (0, 0.3, 1, 3, 10):
        for place in (0, 5, 50):
            leaning = Rotation.from_euler("x", tilt, degrees=True).apply(column)
            assert_array_equal(units_of(leaning + place).factors, 1)


@pytest.mark.parametrize("relief", RELIEFS)
@pytest.mark.parametrize(("width", "height"), [(0.001, 5), (0.01, 0.2), (0.01, 2), (0.1, 50), (1, 900)])
def test_terrain_in_degrees_is_recognised_with_a_note(relief, width, height):
    units = units_of(tile(height * RELIEFS[relief], width))
    assert_allclose(units.factors, AT_60_NORTH, rtol=0.02)
    assert "taken as degrees" in units.notes[0]


def test_a_stray_does_not_hide_degrees():
    assert units_of(np.vstack([tile(RELIEFS["hills"]), [[10, 59, 9000]]])).factors[1] == METRES_PER_DEGREE


def test_what_may_be_a_field_or_a_rod_is_refused_until_a_crs_settles_it():
    with pytest.raises(InputError, match=r"^a\.xyz .*--crs"):
        units_of(tile(W), name="a.xyz")
    assert_array_equal(units_of(tile(W), LOCAL).factors, 1)
    assert_allclose(units_of(tile(W), "EPSG:4326").factors, AT_60_NORTH, rtol=1e-3)


@pytest.mark.parametrize("points", [tile(0 * W), tile(5 * W, 0.1)], ids=["level", "rough and wide"])
def test_a_doubtful_tile_is_in_lengths_with_a_note(points):
    units = units_of(points)
    assert_array_equal(units.factors, 1)
    assert "--crs" in units.notes[0]


def test_a_geographic_system_on_map_coordinates_gets_a_note():
    units = units_of(CUBE + 5e5, "EPSG:4326")
    assert_array_equal(units.factors, 1)
    assert "cannot be longitude and latitude" in units.notes[0]


def test_grads_are_not_degrees():
    assert_allclose(units_of(CUBE, "EPSG:4807").factors[1], 0.9 * METRES_PER_DEGREE)


def test_a_stated_crs_must_name_one():
    assert stated_crs(None) is None and stated_crs("Local") == LOCAL
    assert {stated_crs(each).to_epsg() for each in ("EPSG:4326", "4326", 4326, "WGS84")} == {4326}
    for wrong in ("EPSG:1", "foo", "degrees", ""):
        with pytest.raises(InputError, match="--crs"):
            stated_crs(wrong)


def test_a_real_tile_is_told_in_either_unit(real_data):
    for path in (real_data / "scenes" / "test").glob("*.laz"):
        points = io.read(path).points
        points[:, :2] -= points[:, :2].min(axis=0)
        assert_array_equal(units_of(points).factors, 1)
        assert_allclose(units_of(points / AT_60_NORTH + [10, 60, 0]).factors, AT_60_NORTH, rtol=1e-3)
