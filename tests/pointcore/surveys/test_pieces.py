"""A large file, in pieces, against the same file whole."""

from dataclasses import replace

import numpy as np
import pyproj
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import KDTree

import gcnma
import pcgat
from gcnma.upsampling import job
from pcgat.scenes import job as scene_job
from pointcore import io
from pointcore.io.las import laz
from pointcore.surveys import pieces
from pointcore.surveys.pieces import Cutting, Pieces
from tests.helpers import town

TOWN = replace(town(60, 1.5), crs=pyproj.CRS(2154))
TOWN.attributes["gps_time"] = np.arange(len(TOWN), dtype=float)


@pytest.fixture
def scan(tmp_path, monkeypatch):
    monkeypatch.setattr(laz, "BYTES_AT_A_TIME", 50_000)
    monkeypatch.setattr(pieces, "ROWS_IN_CHUNK", 1000)
    monkeypatch.setattr(pieces, "SAMPLED_IN_PIECE", 900)
    io.write(tmp_path / "a.laz", TOWN)
    return tmp_path / "a.laz"


def in_pieces(monkeypatch):
    for name in ("PIECE_POINTS", "HELD_PIECE_POINTS"):
        monkeypatch.setattr(job, name, 1500)
    monkeypatch.setattr(job, "BUFFER_SPACINGS", 8)
    monkeypatch.setattr(scene_job, "CUTTING", Cutting(1500, 30))


def test_each_row_is_in_one_piece_with_its_buffer_and_comes_back_in_order(scan):
    whole = io.read(scan)
    with Pieces(scan, Cutting(1000, 3), None, scan.parent, None, lambda cloud: cloud) as cut:

        def work(piece):
            assert_array_equal(piece.cloud.points, whole.points[piece.rows])
            assert np.isin(np.flatnonzero(piece.box.distances(whole.points) < 2), piece.rows).all()
            cut.put(piece.cloud.take(np.flatnonzero(piece.is_own)), piece.rows[piece.is_own])
            return piece.is_own.sum(), len(piece.rows)

        own, sizes = np.transpose(list(cut.map(work)))
        again = io.PointCloud.joined(list(cut.in_order()))
        assert [path.name for path in scan.parent.iterdir()] == ["a.laz"]
    assert len(own) == 6 and own.max() < 1.3 * own.min() and sizes.max() < 1500
    assert list(again.attributes) == list(whole.attributes) == list(cut.like.attributes)
    for name, values in whole.columns().items():
        assert_array_equal(again.columns()[name], values)
        assert np.ptp(cut.like.columns()[name]) == np.ptp(values)


@pytest.mark.parametrize(
    ("options", "slack"),
    [({}, 0), ({"classes": [6], "ratio": 3}, 0), ({"density": 6, "normals": True}, 0.03)],
)
def test_upsampling_in_pieces_gives_the_whole_files_count_and_spacing(scan, monkeypatch, options, slack):
    reports = [gcnma.upsample_file(scan, scan.with_name("whole.laz"), **options, jit_compile=False)]
    in_pieces(monkeypatch)
    reports.append(gcnma.upsample_file(scan, scan.with_name("cut.laz"), **options, jit_compile=False))
    whole, cut = (io.read(report.output) for report in reports)
    assert abs(len(cut) - len(whole)) <= slack * len(whole) and reports[1].added == len(cut) - len(TOWN)
    for name in ("x", "y", "z", "gps_time", "classification"):
        np.testing.assert_allclose(cut.columns()[name][: len(TOWN)], TOWN.columns()[name], rtol=0, atol=1e-6)
    assert_array_equal(cut.attributes["synthetic"], np.arange(len(cut)) >= len(TOWN))
    gaps = [KDTree(each.points).query(each.points[len(TOWN) :], [2])[0].mean() for each in (whole, cut)]
    assert gaps[1] == pytest.approx(gaps[0], rel=0.03)
    if "normals" in options:
        assert np.mean(cut.attributes["nz"][cut.attributes["classification"] == 2] > 0.9) > 0.98


def test_labelling_in_pieces_gives_the_whole_files_classes(scan, monkeypatch):
    pcgat.predict_files("pcgat_airborne", scan, scan.with_name("whole.laz"))
    in_pieces(monkeypatch)
    (result,) = pcgat.predict_files(
        "pcgat_airborne", scan, scan.with_name("cut.laz"), preview=scan.with_name("a.png")
    )
    whole, cut = (io.read(scan.with_name(name)) for name in ("whole.laz", "cut.laz"))
    assert_array_equal(cut.attributes["gps_time"], TOWN.attributes["gps_time"])
    assert np.mean(cut.attributes["classification"] == whole.attributes["classification"]) > 0.99
    assert result.shares["ground"] == np.mean(cut.attributes["classification"] == 2)
