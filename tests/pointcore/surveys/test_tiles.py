"""A folder as one surface, in this process and on a cluster."""

import os
import signal
import struct
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyproj
import pytest
from numpy.testing import assert_array_equal

import gcnma
import pcgat
from gcnma import InputError
from pointcore import io
from pointcore.surveys.boxes import Box
from pointcore.surveys.tiles import Tile
from tests.helpers import fails, run_python, start_python, town
from tools import upsample

TOWN = replace(town(60, 1.5), crs=pyproj.CRS(2154))
CORNER = np.array([650_000, 6_860_000])
# Each cut goes through houses and trees.
CUT = CORNER + [38, 39]


def write_tiles(folder, cloud=TOWN):
    quarters = (cloud.points[:, :2] >= CUT) @ [1, 2]
    for number in range(4):
        io.write(folder / f"{number}.laz", cloud.take(np.flatnonzero(quarters == number)))
    return folder


@pytest.fixture
def survey(tmp_path):
    return write_tiles(tmp_path / "tiles")


def test_every_place_has_one_owner_which_is_the_smallest_box_or_else_the_nearest():
    corners = {"a": (0, 0, 4, 4), "b": (5, 0, 9, 4), "c": (3, 3, 6, 6), "d": (5, 0, 9, 4)}
    tiles = [Tile(Path(name), Box(*np.reshape(box, (2, 2)))) for name, box in corners.items()]
    places = np.vstack(
        [[(1, 1), (4.4, 1), (4.6, 1), (3.5, 3.5), (20, 0)], np.mgrid[-2:11:0.5, -2:8:0.5].reshape(2, -1).T]
    )
    owned = np.array(
        [
            replace(tile, neighbours=[each for each in tiles if each is not tile]).owns(places)
            for tile in tiles
        ]
    )
    assert (owned.sum(axis=0) == 1).all() and owned.argmax(axis=0)[:5].tolist() == [0, 0, 1, 2, 1]


@pytest.mark.parametrize("options", [{"ratio": 4}, {"density": 6}])
def test_the_cuts_are_as_dense_as_in_the_uncut_file_and_each_point_is_in_its_tile(survey, tmp_path, options):
    io.write(tmp_path / "whole.laz", TOWN)
    whole = io.read(
        gcnma.upsample_file(
            tmp_path / "whole.laz", tmp_path / "dense.laz", **options, jit_compile=False
        ).output
    ).points
    outcomes = gcnma.upsample_folder(survey, tmp_path / "out", tiles=True, **options, jit_compile=False)
    tiles = [io.read(path).points for path, _ in outcomes]
    for number, points in enumerate(tiles):
        assert ((points[:, :2] - CUT) * np.where([number % 2, number // 2], 1, -1)).min() > -0.05
    for width, slack in ((0.5, 0.04), (60, 0.015)):
        tiled, uncut = (
            np.sum(abs(each[:, :2] - CUT).min(axis=1) < width) for each in (np.vstack(tiles), whole)
        )
        assert tiled == pytest.approx(uncut, rel=slack)


def test_tiles_get_the_uncut_files_classes(survey, tmp_path):
    whole = pcgat.predict("pcgat_airborne", TOWN).codes
    quarters = (TOWN.points[:, :2] >= CUT) @ [1, 2]
    for number, result in enumerate(
        pcgat.predict_files("pcgat_airborne", survey, tmp_path / "out", tiles=True)
    ):
        assert (
            np.mean(io.read(result.output).attributes["classification"] == whole[quarters == number]) > 0.99
        )


def test_a_tile_in_another_coordinate_system_is_refused_by_name(survey, tmp_path, capsys):
    io.write(survey / "2.laz", replace(io.read(survey / "2.laz"), crs=pyproj.CRS(32631)))
    line = fails(upsample, capsys, f"--input={survey}", f"--output={tmp_path}/out", "--tiles")
    assert "2.laz" in line and "UTM zone 31N" in line and not (tmp_path / "out").exists()


def test_bad_tiles_are_reported_and_the_rest_go_on(survey, tmp_path):
    damaged = bytearray((survey / "1.laz").read_bytes())
    (survey / "1.laz").write_bytes(damaged[:-200])
    stale = bytearray((survey / "2.laz").read_bytes())
    struct.pack_into("<d", stale, 179, CORNER[0] + 20)  # The greatest x.
    (survey / "2.laz").write_bytes(stale)
    (survey / "4.laz").write_text("nonsense")
    first, cut, wrong, last, other = (
        each for _, each in gcnma.upsample_folder(survey, tmp_path / "out", tiles=True)
    )
    assert [type(each) for each in (cut, wrong, other)] == [InputError] * 3
    assert "outside the bounds in its header" in str(wrong) and "without its neighbour" in first.notes[0]
    assert last.added and sorted(path.name for path in (tmp_path / "out").glob("*.laz")) == ["0.laz", "3.laz"]


def test_a_tile_is_done_again_when_its_neighbour_changes(survey, tmp_path):
    options = {"tiles": True, "classes": [9], "overwrite": True}  # No tile has that class, which is no error.
    for skipped in (False, True, False):
        assert gcnma.upsample_folder(survey, tmp_path / "out", **options)[0][1].skipped == skipped
        if skipped:
            io.write(survey / "3.laz", io.read(survey / "3.laz"))


def test_flags_for_a_folder_are_refused_elsewhere(survey, capsys, tmp_path):
    for flags, message in (
        ([f"--input={survey}/0.laz", "--workers=2"], "--workers does not apply to a single file"),
        ([f"--input={survey}", "--workers=2", "--scheduler=a"], "not both"),
        ([f"--input={survey}", "--tiles", "--points=9000"], "give `ratio`"),
    ):
        assert message in fails(upsample, capsys, *flags, f"--output={tmp_path}/out.laz")


@pytest.fixture(scope="module")
def in_one_process(tmp_path_factory):
    survey = write_tiles(tmp_path_factory.mktemp("survey") / "tiles")
    gcnma.upsample_folder(survey, survey.with_name("out"), tiles=True)
    return survey, survey.with_name("out")


def assert_same_folders(actual, expected):
    assert {path.name for path in actual.iterdir()} == {path.name for path in expected.iterdir()}
    for path in expected.glob("*.laz"):
        one, other = io.read(actual / path.name).columns(), io.read(path).columns()
        assert one.keys() == other.keys()
        for name, values in other.items():
            assert_array_equal(one[name], values)


@pytest.mark.slow
def test_a_killed_workers_tile_is_done_again(in_one_process, tmp_path):
    from distributed import Client, LocalCluster

    survey, expected = in_one_process
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        workers, killed = client.run(os.getpid), []

        def kill_a_busy_worker(_):
            busy = [address for address, tasks in client.processing().items() if tasks and not killed]
            for address in busy[:1]:
                killed.append(address)
                os.kill(workers[address], signal.SIGKILL)

        outcomes = gcnma.upsample_folder(
            survey,
            tmp_path / "out",
            report=kill_a_busy_worker,
            tiles=True,
            scheduler=cluster.scheduler_address,
        )
    assert killed and [each.input for _, each in outcomes] == sorted(survey.iterdir())
    assert_same_folders(tmp_path / "out", expected)


@pytest.mark.slow
def test_the_same_command_resumes_after_a_kill(in_one_process, tmp_path):
    survey, expected = in_one_process
    command = ["-m", "tools.upsample", f"--input={survey}", "--output=out", "--tiles", "--workers=1"]
    process = start_python(*command, cwd=tmp_path)
    while process.poll() is None and not list(tmp_path.glob("out/[0-9].laz")):
        time.sleep(0.01)
    process.kill()
    process.communicate(timeout=120)  # It returns when the worker has gone too.
    done = len(list(tmp_path.glob("out/[0-9].laz")))
    result = run_python(*command, cwd=tmp_path)
    assert result.returncode == 0 and 0 < done == result.stdout.count("Skipped") < 4
    assert all(line.startswith("Files") for line in result.stderr.splitlines() if line.strip())
    assert_same_folders(tmp_path / "out", expected)
