import tracemalloc

import laspy
import numpy as np
import pyproj
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from gcnma import InputError, io, upsample_file, upsample_folder
from gcnma.upsampling import densifier
from pointcore.io.names import NORMAL
from pointcore.models import inference
from tests.helpers import even, sphere

BALL = even(sphere(3200), 400)


def columns(cloud, names):
    return np.column_stack([cloud.attributes[name] for name in names])


def terrain(count=600):
    ground = even(np.random.default_rng(0).uniform(0, 100, (8 * count, 2)), count)
    return np.column_stack([ground, 5 * np.sin(ground[:, 0] / 15)])


@pytest.fixture
def scan(tmp_path):
    points = np.vstack([BALL, BALL[:2], [[np.nan] * 3]])
    attributes = {"row": np.arange(403, dtype=np.uint16), "intensity": 100 * points[:, 0]}
    attributes |= dict(zip(NORMAL, 3 * points.T, strict=True))
    io.write(tmp_path / "scan.ply", io.PointCloud(points + 5e6, attributes))
    return tmp_path / "scan.ply"


@pytest.fixture
def tile(tmp_path):
    """Ground and a roof, on a grid too coarse for four times the points."""
    file = laspy.create(point_format=3, file_version="1.2")
    file.header.scales, file.header.offsets = [1, 1, 0.01], [5e5, 4e6, 0]
    file.header.add_crs(pyproj.CRS("EPSG:26910"))
    points = terrain() + file.header.offsets
    file.xyz = points
    file.classification = np.where(points[:, 0] > 5e5 + 50, 6, 2)
    file.gps_time = np.arange(600) / 7
    file.write(tmp_path / "tile.laz")
    return tmp_path / "tile.laz"


@pytest.mark.parametrize("name", ["dense.ply", "dense.xyz", "dense.pcd", "dense.csv", "dense.npy"])
def test_measured_points_stay_and_new_ones_take_attributes_from_around_them(scan, name):
    report = upsample_file(scan, scan.with_name(name))
    before, after = io.read(scan), io.read(scan.with_name(name))
    assert (report.measured, report.invalid, report.added, report.lost) == (402, 1, 1200, ())
    assert_array_equal(after.points[:402], before.points[:402])
    assert_array_equal(columns(after, before.attributes)[:402], columns(before, before.attributes)[:402])
    assert_array_equal(after.attributes["synthetic"], np.arange(1602) >= 402)
    assert len(np.unique(after.points, axis=0)) == 1600
    new = after.take(np.arange(402, 1602))
    assert np.mean(new.attributes["row"] == KDTree(BALL).query(new.points - 5e6)[1]) > 0.995
    assert abs(new.attributes["intensity"] - 100 * (new.points[:, 0] - 5e6)).mean() < 2.5
    assert_allclose(np.linalg.norm(columns(new, NORMAL), axis=1), 1)
    assert (columns(new, NORMAL) * (new.points - 5e6)).sum(axis=1).min() > 0.98


def test_a_plain_file_stays_plain_and_the_report_says_so(tmp_path):
    np.savetxt(tmp_path / "a.xyz", BALL)
    report = upsample_file(tmp_path / "a.xyz", tmp_path / "b.npy")
    assert np.load(tmp_path / "b.npy").shape == (1600, 3) and "synthetic" in report.lost[0]


def test_las_keeps_its_header_and_gets_a_grid_that_keeps_points_apart(tile):
    upsample_file(tile, tile.with_name("dense.las"))
    before, after = laspy.read(tile), laspy.read(tile.with_name("dense.las"))
    assert (after.header.version, after.point_format.id) == ("1.2", 3)
    assert after.header.parse_crs().to_epsg() == 26910 and (after.header.scales[:2] < 0.1).all()
    assert_array_equal(after.header.offsets, before.header.offsets)
    assert_allclose(after.xyz[:600], before.xyz, rtol=0, atol=1e-9)
    assert len(np.unique(after.xyz, axis=0)) == 2400 and np.sum(after.synthetic) == 1800
    assert set(after.gps_time) == set(before.gps_time) and set(after.classification) == {2, 6}


@pytest.mark.parametrize("resample", [False, True])
def test_only_the_chosen_classes_are_densified(tile, resample):
    upsample_file(tile, tile.with_name("dense.laz"), classes=[6], resample=resample)
    before, after = (laspy.read(path) for path in (tile, tile.with_name("dense.laz")))
    assert_array_equal(
        np.bincount(after.classification)[[2, 6]], np.bincount(before.classification)[[2, 6]] * [1, 4]
    )
    assert np.sum(after.synthetic) == np.sum(np.array(before.classification) == 6) * (3 + resample)
    with pytest.raises(InputError, match="only of 2, 6"):
        upsample_file(tile, tile.with_name("dense.laz"), classes=[9])


@pytest.mark.parametrize(
    ("options", "total"),
    [({"ratio": 1.01}, 406), ({"ratio": 5.5}, 2202), ({"points": 999}, 999), ({"resample": True}, 1600)],
)
def test_counts_are_exact(scan, options, total):
    upsample_file(scan, scan.with_name("dense.ply"), **options)
    assert len(io.read(scan.with_name("dense.ply"))) == total


@pytest.mark.parametrize(("field", "value"), [("withheld", 1), ("classification", 7), ("classification", 18)])
def test_withheld_and_noise_points_are_kept_and_shape_nothing(tmp_path, field, value):
    ground = terrain() * [1, 1, 0]
    strip = ground[abs(ground[:, 0] - 50) < 10] + [1, 1, 2]
    file = laspy.create(point_format=6, file_version="1.4")
    file.xyz = np.vstack([ground, strip])
    file[field] = np.repeat([0, value], [len(ground), len(strip)])
    file.write(tmp_path / "a.las")
    report = upsample_file(tmp_path / "a.las", tmp_path / "b.las")
    dense = laspy.read(tmp_path / "b.las")
    assert (report.noise, report.measured, report.added) == (len(strip), len(file), 3 * len(ground))
    assert_allclose(dense.z[len(file) :], 0, atol=1e-6)
    assert np.sum(np.array(dense[field]) == value) == len(strip)


def test_class_7_is_no_noise_outside_las(tmp_path):
    io.write(tmp_path / "a.ply", io.PointCloud(BALL, {"classification": np.full(400, 7, np.uint8)}))
    assert upsample_file(tmp_path / "a.ply", tmp_path / "b.ply").added == 1200


def test_max_distance_holds_after_rounding(tile):
    upsample_file(tile, tile.with_name("dense.laz"), max_distance=0.3)
    before, after = (io.read(path).points for path in (tile, tile.with_name("dense.laz")))
    assert 0.2 < KDTree(before).query(after)[0].max() <= 0.3 and len(np.unique(after, axis=0)) == 2400


@pytest.mark.parametrize(
    ("crs", "units"),
    [
        ("EPSG:4326", [1 / 55_660, 1 / 111_320, 1]),
        (None, [1 / 55_660, 1 / 111_320, 1]),
        ("EPSG:2991+6360", [1, 1, 3937 / 1200]),
    ],
)
def test_axes_in_different_units_give_the_result_of_one_unit(tmp_path, crs, units):
    results = []
    for factors, system in (([1, 1, 1], None), (units, crs)):
        io.write(tmp_path / "a.ply", io.PointCloud((terrain() - 50) * factors + [10, 60, 0], crs=system))
        upsample_file(tmp_path / "a.ply", tmp_path / "b.ply")
        results.append((io.read(tmp_path / "b.ply").points - [10, 60, 0]) / factors)
    assert np.median(KDTree(results[0]).query(results[1][600:])[0]) < 0.1


def test_a_mesh_is_filled_over_its_faces(tmp_path):
    trimesh.creation.box().export(tmp_path / "box.stl")
    report = upsample_file(tmp_path / "box.stl", tmp_path / "box.ply", points=4000)
    points = io.read(tmp_path / "box.ply").points
    assert (report.sampled, len(points)) == (1000, 4000) and abs(abs(points).max(axis=1) - 0.5).mean() < 0.002


def test_memory_follows_the_input_and_not_the_output(scan, monkeypatch):
    monkeypatch.setattr(densifier, "TILE_POINTS", 4096)
    peaks = []
    for ratio in (16, 16, 64):
        tracemalloc.start()
        upsample_file(scan, scan.with_name("dense.ply"), ratio, jit_compile=True)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_ctrl_c_leaves_the_old_output_and_nothing_else(scan, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    io.write(scan.with_name("dense.laz"), io.PointCloud(BALL))
    old = scan.with_name("dense.laz").read_bytes()
    monkeypatch.setattr(densifier, "multi_pass", interrupted)
    with pytest.raises(KeyboardInterrupt):
        upsample_file(scan, scan.with_name("dense.laz"))
    assert scan.with_name("dense.laz").read_bytes() == old and len(list(scan.parent.iterdir())) == 2


def test_a_folder_goes_on_past_a_bad_file_and_never_reads_its_own_output(scan):
    scan.with_name("broken.las").write_text("LASF")
    for _ in range(2):
        results = dict(upsample_folder(scan.parent, scan.parent / "dense", ratio=2))
        assert [path.name for path in results] == ["broken.las", "scan.ply"]
    refusal, report = results.values()
    assert "broken.las" in str(refusal) and report.added == 400
    with pytest.raises(InputError, match="it is the input"):
        upsample_folder(scan.parent, scan.parent)


def test_a_table_beside_the_clouds_is_passed_over_unless_it_is_a_cloud(scan):
    scan.with_name("labels.csv").write_text("file,label\nscan.ply,ball\n")
    io.write(scan.with_name("index.csv"), io.PointCloud(BALL))
    assert [path.name for path, _ in upsample_folder(scan.parent, scan.parent / "a")] == [
        "index.csv",
        "scan.ply",
    ]


def test_a_small_file_is_not_worth_compiling_for_and_gets_the_same_points(scan, monkeypatch):
    upsample_file(scan, scan.with_name("compiled.ply"), jit_compile=True)
    monkeypatch.setattr(inference, "_traced", lambda *_: pytest.fail("compiled"))
    upsample_file(scan, scan.with_name("eager.ply"))
    eager, compiled = (io.read(scan.with_name(name)).points for name in ("eager.ply", "compiled.ply"))
    assert_allclose(eager, compiled, rtol=0, atol=1e-4)


def test_the_input_is_never_overwritten(scan):
    scan.with_name("link.ply").symlink_to(scan)
    for output in (scan, scan.with_name("link.ply")):
        with pytest.raises(InputError, match="it is the input"):
            upsample_file(scan, output)


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("a.e57", {}, "Cannot write"),
        ("scan.ply/a.ply", {}, "Cannot write"),
        ("a.ply", {"preview": "a.doc"}, "Cannot write"),
        ("a.ply", {"points": 100}, "402 points already"),
        ("a.ply", {"points": 10**10}, "limit"),
        ("a.ply", {"points": 999, "ratio": 2}, "not both"),
        ("a.ply", {"classes": [2]}, "no classification"),
        ("a.ply", {"max_distance": 0}, "`max_distance`"),
    ],
)
def test_a_refusal_writes_nothing(scan, output, options, message):
    with pytest.raises(InputError, match=message):
        upsample_file(scan, scan.parent / output, **options)
    assert list(scan.parent.iterdir()) == [scan]
