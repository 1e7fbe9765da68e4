import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import gcnma
from gcnma import InputError, io, upsample, upsample_file
from gcnma.data.sensors import RayCaster
from gcnma.scan_lines.tracing import find_lines
from tests.helpers import boxes, even, sphere

# A room with a cabinet that stands well before a wall. The sensor is at the origin.
PARTS = [((0, 0, 1), (20, 16, 5)), ((4, 0, -0.8), (1, 3, 1.4))]
ROOM = RayCaster(
    trimesh.util.concatenate([trimesh.creation.box(size).apply_translation(at) for at, size in PARTS])
)


def seen(azimuths, elevations, noise=0.004):
    a, e = (np.radians(each).ravel() for each in np.meshgrid(azimuths, elevations))
    rays = np.column_stack([np.cos(e) * np.cos(a), np.cos(e) * np.sin(a), np.sin(e)])
    return (
        rays * (ROOM.ranges(np.zeros(3), rays) + np.random.default_rng(0).normal(0, noise, len(a)))[:, None]
    )


def off_room(points):
    return np.linalg.norm(ROOM.nearest(np.ascontiguousarray(points)) - points, axis=1)


def gap_left(dense, kept, truth):
    return KDTree(dense).query(truth)[0].mean() / KDTree(kept).query(truth)[0].mean()


AROUND = np.arange(0.1, 360, 0.6)
SWEEP, RINGS = seen(AROUND, np.arange(-21, 10, 3)), np.repeat(np.arange(11), 600)
BETWEEN = seen(AROUND[::3], np.arange(-19.5, 9, 3))
LINES = np.array([(x, y, 0.0) for y in np.arange(0, 4, 0.25) for x in np.arange(0, 4, 0.025)])


@pytest.mark.parametrize("seed", range(3))
def test_a_sweep_is_filled_between_its_rings_in_any_order_and_pose(seed):
    rng, turn = np.random.default_rng(seed), Rotation.random(random_state=seed)
    shift = rng.normal(0, 1e5, 3)
    dense = turn.inv().apply(upsample(turn.apply(rng.permutation(SWEEP)) + shift) - shift)
    assert len(dense) == 4 * len(SWEEP) and gap_left(dense, SWEEP, BETWEEN) < 0.15
    assert np.quantile(off_room(dense), 0.98) < 0.03


@pytest.mark.parametrize("seed", range(4))
def test_a_spinning_sensor_is_found_even_from_a_quarter_of_its_turn(seed):
    part = SWEEP[SWEEP[:, 0] > abs(SWEEP[:, 1])] if seed % 2 else SWEEP
    lines = find_lines(KDTree(Rotation.random(random_state=seed).apply(part) + 50))
    assert_allclose(lines.sensor, 50, atol=0.1)


def test_a_depth_edge_is_not_bridged():
    """The ring over the cabinet meets the wall 5.5 m behind it."""
    for dense in (upsample(SWEEP), upsample(SWEEP, spacing=0.2)):
        is_inside = (abs(dense[:, :2]) < [10, 8]).all(axis=1)
        assert off_room(dense[is_inside]).max() < 0.25
        assert off_room(dense).max() < 1  # The floor may go on under a wall, for half of a gap.


def test_a_file_gets_its_exact_count_with_no_point_twice(tmp_path):
    io.write(tmp_path / "sweep.ply", io.PointCloud(SWEEP, {"ring": RINGS.astype(np.uint8)}))
    report = upsample_file(tmp_path / "sweep.ply", tmp_path / "dense.ply", ratio=3.3)
    dense = io.read(report.output).points
    assert len(np.unique(dense, axis=0)) == round(3.3 * len(SWEEP)) and gap_left(dense, SWEEP, BETWEEN) < 0.4


def test_rings_show_lines_that_noise_hides():
    azimuths, elevations = np.arange(0, 60, 0.1), np.arange(-6, 6, 0.4)
    noisy, rings = seen(azimuths, elevations, noise=0.1), np.repeat(np.arange(30), 600)
    assert find_lines(KDTree(noisy)) is None
    lines = find_lines(KDTree(noisy), np.zeros(3), rings)
    assert np.mean(rings[lines.across[:-600, 1]] - rings[:-600] == 1) > 0.95


@pytest.mark.parametrize("told", ["no", "flag", "viewpoint"])
def test_upright_lines_from_a_tripod(told, tmp_path):
    scan, truth = (
        seen(np.arange(0, 120, 3), np.arange(-30, 15, 0.3), 0.001),
        seen(np.arange(1.5, 117, 3), np.arange(-30, 14)),
    )
    viewpoint = np.array([7.0, 8, 9, 1, 0, 0, 0]) if told == "viewpoint" else None
    io.write(tmp_path / "scan.pcd", io.PointCloud(scan + [7, 8, 9], viewpoint=viewpoint))
    upsample_file(tmp_path / "scan.pcd", tmp_path / "dense.pcd", sensor=(7, 8, 9) if told == "flag" else None)
    dense = io.read(tmp_path / "dense.pcd").points - [7, 8, 9]
    assert (
        gap_left(dense, scan, truth) < (0.4 if told == "no" else 0.25)
        and np.quantile(off_room(dense), 0.95) < 0.005
    )


@pytest.mark.parametrize("zigzag", [False, True])
def test_an_aircrafts_lines_over_hills(zigzag):
    def on_hills(x, y):
        return np.column_stack([x, y, 2 * np.sin(x / 9) * np.cos(y / 7)])

    times = np.arange(6000) / 200
    scan = on_hills(40 * (abs(times % 2 - 1) if zigzag else times % 1), 1.6 * times)
    dense, truth = upsample(scan), on_hills(*np.random.default_rng(0).uniform(2, 38, (2, 4000)))
    assert gap_left(dense, scan, truth) < 0.4
    assert np.quantile(abs(dense - on_hills(*dense.T[:2])), 0.99) < 0.03


def test_lines_on_a_plane_give_points_on_it_and_leave_a_missing_band_open():
    lines = LINES[abs(LINES[:, 1] - 2) > 0.6]
    dense = upsample(lines)
    assert abs(dense[:, 2]).max() < 1e-9 and abs(dense[:, 1] - 2).min() > 0.7
    assert_allclose(np.unique(dense[dense[:, 1] < 0.24, 1].round(3)), [0, 0.0625, 0.125, 0.1875], atol=1e-3)


def test_wires_among_other_things_stay_apart():
    wires = LINES[LINES[:, 1] < 1] + [0, 0, 3]
    dense = upsample(np.vstack([wires, even(sphere(30_000), 8000)]))
    assert KDTree(wires[:, 1:]).query(dense[dense[:, 2] > 2, 1:])[0].max() < 0.03


def test_a_frame_of_rods_is_not_taken_for_scan_lines():
    legs = [((x, 0, z), (0.005, 2, 0.005)) for x in (0, 0.5) for z in (0, 0.5)]
    assert find_lines(KDTree(boxes(*legs)[0])) is None


def test_it_can_be_turned_off():
    assert gap_left(upsample(LINES, scan_lines=False), LINES, LINES + [0, 0.125, 0]) > 0.9


def test_two_classes_are_not_joined(tmp_path):
    is_roof = LINES[:, 1] > 1.9
    lines = LINES + is_roof[:, None] * [0, 0, 0.1]
    io.write(tmp_path / "a.ply", io.PointCloud(lines, {"classification": np.where(is_roof, 6, 1)}))
    dense = io.read(upsample_file(tmp_path / "a.ply", tmp_path / "b.ply").output)
    assert_allclose(dense.points[:, 2], 0.1 * (dense.attributes["classification"] == 6), atol=0.005)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensor": (1, 2)}, "three numbers"),
        ({"rings": [1, 2]}, "`rings`"),
        ({"line_model": "gcnma_x4"}, "LineFiller"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        upsample(LINES, **options)


def test_a_line_model_is_trained_on_simulated_scans_and_used(tmp_path, monkeypatch):
    monkeypatch.setattr(gcnma.data.line_gaps, "LINE_SENSORS", gcnma.data.sensors.LINE_SENSORS[4:7])
    figures = []
    gcnma.train(
        tmp_path,
        recipe="gcnma_lines",
        report=figures.append,
        scenes=2,
        epochs=1,
        steps_per_epoch=250,
        warmup_steps=5,
    )
    assert float(figures[0].split()[-1]) < 0.6  # Guessing scores over log 2.
    own, shipped = (upsample(SWEEP, line_model=each) for each in (tmp_path, "gcnma_lines"))
    assert gap_left(own, SWEEP, BETWEEN) < 0.6 and not np.array_equal(own, shipped)
    assert_array_equal(upsample(SWEEP), shipped)


def test_real_sweeps_beside_ring_interpolation(real_data):
    mean = gcnma.evaluate(real_data / "sweeps" / "validation").mean
    assert mean["gap_left"] < 1.1 * mean["gap_left_baseline"] and mean["wrong"] < 0.5 * mean["wrong_baseline"]
