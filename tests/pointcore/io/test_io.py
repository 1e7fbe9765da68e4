import csv
import resource
import signal
import struct

import laspy
import numpy as np
import pyproj
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from gcnma import InputError, io
from pointcore.io.cloud import Stream
from pointcore.io.mesh import read_cloud_or_mesh
from pointcore.io.names import NORMAL, find
from tests.helpers import sphere

NAMED = ["a.ply", "a.pcd", "a.npy", "a.csv", "a.txt", "a.xyz", "a.las", "a.laz", "new folder/É.PLY"]
BYTES = np.arange(0, 250, 5, dtype=np.uint8)
COLOURS = {"red": BYTES, "green": BYTES[::-1], "blue": BYTES // 2}
NORMALS = dict(zip(NORMAL, sphere(50, 1).T, strict=True))
MAP = np.round(100 * sphere(50) + 5e6, 3)


@pytest.mark.parametrize("name", NAMED)
def test_a_round_trip_keeps_points_and_attributes(tmp_path, name):
    attributes = {"scan_id": np.arange(50) - 2**40, "ok": np.ones(50, bool), "time": MAP[:, 0] / 7, **NORMALS}
    assert io.write(tmp_path / name, io.PointCloud(MAP, attributes)) == []
    back = io.read(tmp_path / name)
    assert_allclose(back.points, MAP, rtol=0, atol=2e-9 if "la" in name else 0)
    for key, values in attributes.items():
        assert_array_equal(back.attributes[key], values)


@pytest.mark.parametrize("name", ["a.xyz", "a.npy"])
@pytest.mark.parametrize(
    "attributes", [{}, COLOURS, NORMALS, {"intensity": np.arange(50) - 9} | COLOURS | NORMALS]
)
def test_plain_formats_stay_plain_and_columns_are_known_by_their_values(tmp_path, name, attributes):
    io.write(tmp_path / name, io.PointCloud(MAP, attributes))
    table = np.load(tmp_path / name) if "npy" in name else np.loadtxt(tmp_path / name, comments=None)
    assert_array_equal(table, np.column_stack([MAP, *attributes.values()]))
    assert list(io.read(tmp_path / name).attributes) == list(attributes)


@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("a.ply", ["note"]),
        ("a.laz", ["note"]),
        ("a.pcd", ["note", "the coordinate system"]),
        ("a.csv", ["the coordinate system"]),
        ("a.pts", ["note", "label", "the coordinate system"]),
    ],
)
def test_a_write_says_what_the_format_cannot_hold(tmp_path, name, lost):
    crs = pyproj.CRS("EPSG:2154")
    cloud = io.PointCloud(MAP, {"note": np.full(50, "kerb"), "label": BYTES}, crs)
    assert io.write(tmp_path / name, cloud) == lost
    assert io.read(tmp_path / name).crs == (None if "the coordinate system" in lost else crs)


def test_las_fields_are_filled_from_any_spelling_and_what_does_not_fit_goes_beside_them(tmp_path):
    attributes = {"scalar_Classification": BYTES / 5, "Intensity": BYTES / 3, **COLOURS}
    io.write(tmp_path / "a.las", io.PointCloud(MAP, attributes))
    file = laspy.read(tmp_path / "a.las")
    assert_array_equal(file.classification, range(50))
    assert_array_equal(file.red, BYTES.astype(int) * 257)
    assert_array_equal(file["Intensity"], BYTES / 3)


@pytest.mark.parametrize(("origin", "offset_stays"), [(5e6, True), (0, False)])
def test_a_las_grid_is_refined_and_its_offset_moves_only_if_it_must(tmp_path, origin, offset_stays):
    file = laspy.create(point_format=3)
    file.header.scales, file.header.offsets = [0.01] * 3, [origin] * 3
    file.xyz = MAP
    file.write(tmp_path / "a.las")
    cloud = io.read(tmp_path / "a.las")
    io.write(tmp_path / "b.las", Stream(cloud, [cloud], 50, resolution=np.full(3, 5e-4)))
    back = laspy.read(tmp_path / "b.las")
    assert_array_equal(back.header.scales, 1e-4)
    assert (back.header.offsets == origin).all() == offset_stays and back.point_format.id == 3
    assert_allclose(back.xyz, cloud.points, rtol=0, atol=2e-9)


def test_e57_scans_are_joined_in_the_common_frame(tmp_path):
    pye57 = pytest.importorskip("pye57")
    scan = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), sphere(50).T.copy(), strict=True))
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        file.write_scan_raw(scan | {"cartesianInvalidState": (BYTES == 0).astype(np.int8)})
        file.write_scan_raw(scan, rotation=np.array([0.0, 0, 0, 1]), translation=np.array([9.0, 0, 0]))
    points = io.read(tmp_path / "a.e57").points
    assert np.isnan(points[0]).all()
    assert_allclose(points[1:], np.vstack([sphere(50)[1:], sphere(50) * [-1, -1, 1] + [9, 0, 0]]), atol=1e-6)


@pytest.mark.parametrize("suffix", ["ply", "obj", "off", "stl"])
def test_a_mesh_is_sampled_on_its_faces_with_its_colours(tmp_path, suffix):
    box = trimesh.creation.box()
    box.visual.vertex_colors = ((box.vertices + 0.5) * 200).astype(np.uint8)
    box.export(tmp_path / f"a.{suffix}")
    cloud = read_cloud_or_mesh(tmp_path / f"a.{suffix}")
    assert_allclose(abs(cloud.points).max(axis=1), 0.5)
    assert np.median(abs(cloud.points).min(axis=1)) < 0.2
    if suffix in ("ply", "obj"):
        assert_allclose(cloud.attributes["red"], (cloud.points[:, 0] + 0.5) * 200, atol=1)


@pytest.mark.parametrize("suffix", ["las", "laz", "ply", "pcd", "npy", "pts", "off", "stl"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix in ("off", "stl"):
        trimesh.creation.icosphere().export(path)
    else:
        io.write(path, io.PointCloud(sphere(3000)))
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(InputError, match=path.name):
        read_cloud_or_mesh(path)


@pytest.mark.parametrize("suffix", ["las", "laz", "ply", "pcd", "npy", "pts"])
def test_a_header_that_claims_a_billion_points_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    io.write(path, io.PointCloud(sphere(777)))
    content = path.read_bytes()
    if suffix in ("las", "laz"):
        path.write_bytes(content[:247] + struct.pack("<Q", 10**9) + content[255:])
    else:
        path.write_bytes(content[:200].replace(b"777", b"1000000000") + content[200:])
    with pytest.raises(InputError, match=path.name):
        io.read(path)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(InputError, match=r"a\.npy.*objects"):
        io.read(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["a.ply", "a.pcd", "a.npy", "a.csv", "a.las", "a.laz"])
def test_a_full_disk_keeps_the_old_file_and_leaves_nothing(tmp_path, name):
    (tmp_path / name).write_text("old")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(OSError, match=f"Cannot write .*{name}"):
            io.write(tmp_path / name, io.PointCloud(sphere(120_000)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_real_files_read_as_their_manifest_says(real_data):
    spelled = {
        "rgb": "red",
        "rgba": "alpha",
        "Colors": "Colors_2",
        "Reserved": "Reserved_6",
        "Flags": "Flags_1",
    }
    with (real_data / "files" / "manifest.csv").open() as manifest:
        rows = list(csv.DictReader(manifest))
    assert len(rows) == 38
    for row in rows:
        cloud = io.read(real_data / "files" / row["file"])
        finite = cloud.points[np.isfinite(cloud.points).all(axis=1)]
        counts = [int(row[key]) for key in ("rows", "finite_points", "distinct_finite_points")]
        assert [len(cloud), len(finite), len(np.unique(finite, axis=0))] == counts, row["file"]
        box = [[float(row[f"{end}_{axis}"]) for axis in "xyz"] for end in ("min", "max")]
        assert_allclose([finite.min(axis=0), finite.max(axis=0)], box, rtol=0, atol=1e-5)
        listed = set(row["attributes"].split("; "))
        assert (cloud.faces is not None) == ("faces" in listed)
        for name in listed - {"", "_", "faces", "facet normals"}:
            assert find(cloud.attributes, spelled.get(name, name)), (row["file"], name)
        assert (cloud.crs.name if cloud.crs else "") == row["crs"]
