import laspy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyproj import CRS, Transformer

from pointcore import io
from pointcore.geometry.units import units_of
from pointcore.io.crs import LOCAL, LOST

POINTS = np.random.default_rng(0).integers(0, 5000, (20, 3)) / 100
US_FOOT = 1200 / 3937
USER = {1024: 1, 2048: 4269, 3072: 32767, 3074: 32767, 3076: 9001}
UTM = {1024: 1, 3072: 26910}
# Each is the EPSG system of that code, spelled out in keys.
SPELLED_OUT = {
    26910: {3075: 1, 3080: -123.0, 3081: 0.0, 3082: 5e5, 3083: 0.0, 3092: 0.9996},
    26911: {3074: 16011},
    26912: {2048: 32767, 2050: 6269, 3074: 16012},
    2992: {3075: 8, 3076: 9002, 3078: 43.0, 3079: 45.5, 3084: -120.5, 3085: 41.75, 3086: 1312335.958},
    5070: {3075: 11, 3078: 29.5, 3079: 45.5, 3080: -96.0, 3081: 23.0},
    3035: {2048: 4258, 3075: 10, 3088: 10.0, 3089: 52.0, 3082: 4321e3, 3083: 3210e3},
    3031: {2048: 4326, 3075: 15, 3081: -71.0, 3095: 0.0, 3092: 1.0},
    3448: {2048: 4758, 3075: 9, 3080: -77.0, 3081: 18.0, 3082: 75e4, 3083: 65e4, 3092: 1.0},
    3994: {2048: 4326, 3075: 7, 3078: -41.0, 3080: 100.0},
    2953: {2048: 4617, 3075: 16, 3080: -66.5, 3081: 46.5, 3082: 25e5, 3083: 75e5, 3092: 0.999912},
    26931: {3075: 3, 3088: -133 - 2 / 3, 3089: 57.0, 3082: 5e6, 3083: -5e6, 3093: 0.9999}
    | dict.fromkeys((3094, 3096), 323.1301023611111),
}


def with_keys(path, keys, wkt=None, point_format=3):
    file = laspy.create(point_format=point_format)
    file.xyz = POINTS
    entries, doubles = [(1, 1, 0, len(keys))], []
    for key, value in sorted(keys.items()):
        entries.append((key, 0, 1, value) if isinstance(value, int) else (key, 34736, 1, len(doubles)))
        doubles += [value] * isinstance(value, float)
    records = {34735: np.array(entries, "<u2").tobytes(), 34736: np.array(doubles).tobytes(), 2112: wkt}
    file.vlrs.extend(
        laspy.VLR("LASF_Projection", n, "", content) for n, content in records.items() if content
    )
    file.write(path)
    return io.read(path)


def wkt_of(path):
    return [record.string for record in laspy.read(path).vlrs.get("WktCoordinateSystemVlr")]


@pytest.mark.parametrize("code", SPELLED_OUT)
def test_a_user_defined_projection_puts_points_where_its_epsg_twin_does(tmp_path, code):
    crs, twin = with_keys(tmp_path / "a.las", USER | SPELLED_OUT[code]).crs, CRS(code)
    place = np.reshape(twin.area_of_use.bounds, (2, 2)).mean(axis=0)
    ours, theirs = (Transformer.from_crs(twin.geodetic_crs, to, always_xy=True) for to in (crs, twin))
    assert_allclose(ours.transform(*place), theirs.transform(*place), atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("keys", "units"),
    [
        (UTM | {4096: 6360, 4099: 9003}, [1, 1, US_FOOT]),
        (UTM | {4096: 6360}, [1, 1, US_FOOT]),
        (UTM | {4096: 5703, 4099: 9003}, [1, 1, US_FOOT]),
        (UTM | {4096: 5103, 4099: 9002}, [1, 1, 0.3048]),
        (UTM | {4099: 9002}, [1, 1, 0.3048]),
        (UTM | {3076: 9003, 4099: 9001}, [US_FOOT, US_FOOT, 1]),
        (UTM | {4099: 9001}, [1, 1]),
        (USER | {3075: 2, 3076: 9002, 4099: 9001}, [0.3048, 0.3048, 1]),
        ({1024: 1, 2048: 4269, 3076: 9001}, [1, 1]),
    ],
)
def test_keys_give_the_units_of_the_map_and_of_the_heights(tmp_path, keys, units):
    cloud = with_keys(tmp_path / "a.las", keys)
    assert_allclose([axis.unit_conversion_factor for axis in cloud.crs.axis_info], units)
    assert bool(cloud.notes) == cloud.crs.is_engineering or cloud.crs.is_compound
    factors = [1, 1, units[-1] / units[0]]
    for name in ("b.las", "b.ply"):
        assert io.write(tmp_path / name, cloud) == []
        assert_allclose(units_of(POINTS, io.read(tmp_path / name).crs).factors, factors)


def test_keys_add_the_unit_of_heights_to_wkt_without_one(tmp_path):
    cloud = with_keys(tmp_path / "a.las", UTM | {4099: 9003}, CRS(26911).to_wkt("WKT1_GDAL").encode())
    assert cloud.crs.sub_crs_list[0].to_epsg() == 26911
    assert_allclose(units_of(POINTS, cloud.crs).factors, [1, 1, US_FOOT])


def test_a_projection_that_is_not_understood_is_not_taken_for_degrees(tmp_path):
    cloud = with_keys(tmp_path / "a.las", {1024: 1, 2048: 4269, 3072: 32767})
    assert cloud.crs is None and "not understood" in cloud.notes[0]


@pytest.mark.parametrize("code", ["EPSG:4326", "EPSG:26910", "EPSG:2991+6360", "EPSG:4978"])
def test_las_gets_wkt_1(tmp_path, code):
    assert io.write(tmp_path / "a.las", io.PointCloud(POINTS, crs=CRS(code))) == []
    assert wkt_of(tmp_path / "a.las") == [CRS(code).to_wkt("WKT1_GDAL")]
    assert io.read(tmp_path / "a.las").crs == CRS(code)


def test_an_inputs_wkt_2_becomes_wkt_1(tmp_path):
    file = laspy.create(point_format=6)
    file.header.add_crs(CRS(26910))
    file.write(tmp_path / "a.las")
    io.write(tmp_path / "b.las", io.read(tmp_path / "a.las"))
    (wkt,) = wkt_of(tmp_path / "b.las")
    assert wkt.startswith("PROJCS[") and CRS(wkt) == CRS(26910)


def test_the_later_point_formats_get_wkt_in_place_of_keys(tmp_path):
    io.write(tmp_path / "b.las", with_keys(tmp_path / "a.las", UTM, point_format=6))
    assert wkt_of(tmp_path / "b.las") == [CRS(26910).to_wkt("WKT1_GDAL")]
    assert laspy.read(tmp_path / "b.las").header.global_encoding.wkt


def test_padding_is_not_written_as_a_key(tmp_path):
    io.write(tmp_path / "b.las", with_keys(tmp_path / "a.las", UTM | {0: 0}))
    (record,) = laspy.read(tmp_path / "b.las").vlrs.get("GeoKeyDirectoryVlr")
    assert [key.id for key in record.geo_keys] == list(UTM)


def test_what_wkt_1_cannot_hold_is_reported(tmp_path):
    assert io.write(tmp_path / "a.las", io.PointCloud(POINTS, crs=CRS(8857))) == [LOST]
    assert "height axis" in io.write(tmp_path / "a.las", io.PointCloud(POINTS, crs=CRS(4979))).notes[0]
    assert io.read(tmp_path / "a.las").crs.to_epsg() == 4326


@pytest.mark.parametrize(
    ("crs", "version"), [("EPSG:2154", "1.2"), ("EPSG:2991+6360", "1.4"), (LOCAL, "1.2")]
)
def test_a_stated_system_replaces_the_files_own(tmp_path, crs, version):
    cloud = with_keys(tmp_path / "a.las", UTM)
    cloud.crs = crs
    lost = io.write(tmp_path / "b.las", cloud)
    back = io.read(tmp_path / "b.las")
    assert back.crs == (None if crs == LOCAL else CRS(crs))
    assert str(back.las_header.version) == version and bool(lost.notes) == (version == "1.4")
