"""Upsampling files that other programs wrote."""

import csv

import laspy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gcnma import io, upsample_file
from pointcore.io.names import COLOUR, SYNTHETIC
from tests.pointcore.io.differences import unreported


def upsampled(source, target):
    """Returns the input, the new points and the report, having checked the measured rows against it."""
    report = upsample_file(source, target, jit_compile=True)
    before, after = io.read(source), io.read(target)
    measured = after.take(np.arange(len(before)))
    if SYNTHETIC not in before.attributes:
        assert not np.any(measured.attributes.pop(SYNTHETIC, 0))
    assert unreported(before, measured, report.lost, report.notes) == [], source.name
    return before, after.take(np.arange(len(before), len(after))), report


@pytest.fixture
def hard(real_data, tmp_path):
    def upsample(name, suffix=None):
        target = tmp_path / name
        return upsampled(real_data / "hard_files" / name, target.with_suffix(suffix or target.suffix))

    return upsample


def test_real_files_keep_their_points_and_attributes(real_data, tmp_path):
    with (real_data / "files" / "manifest.csv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest) if 19 < int(row["rows"]) < 15_000]
    for row in [row for row in rows if "faces" not in row["attributes"]]:
        before, new, report = upsampled(real_data / "files" / row["file"], tmp_path / row["file"])
        assert report.added == 3 * int(row["distinct_finite_points"]) and new.crs == before.crs
        assert not before.attributes.keys() & set(report.lost)
        if before.las_header:
            assert_allclose(io.read(report.output).points[: len(before)], before.points, rtol=1e-15, atol=0)


def test_a_csv_comes_back_from_pcd(hard):
    before, _, report = hard("csv_to_pcd_round_trip.csv", ".pcd")
    assert not report.lost
    assert_array_equal(io.read(report.output).points[:20], before.points)


def test_withheld_points_do_not_shape_the_ground(hard):
    before, new, _ = hard("las_withheld.las")
    assert len(new) == 3 * np.count_nonzero(before.attributes["withheld"] == 0) < 3 * len(before)
    assert_allclose(new.points[:, 2], 100, rtol=0, atol=0.005)


def test_no_data_is_not_averaged(hard):
    _, new, _ = hard("las_no_data.las")
    assert set(new.attributes["Reflectance"]) == {-5, new.no_data["Reflectance"]}


@pytest.mark.parametrize("suffix", [".ply", ".pcd"])
def test_16_bit_colour_becomes_8_bit_and_gps_time_keeps_its_kind(hard, tmp_path, suffix):
    before, new, report = hard("las_rgb16_gps.las", suffix)
    for name, value in zip(COLOUR, (200, 100, 50), strict=True):
        assert_array_equal(new.attributes[name], np.full(len(new), value, np.uint8), strict=True)
    io.write(tmp_path / "back.las", io.read(report.output))
    headers = before.las_header, laspy.read(tmp_path / "back.las").header
    assert {header.global_encoding.gps_time_type for header in headers} == {laspy.header.GpsTimeType.STANDARD}


def test_the_header_points_to_the_waveforms(hard):
    before, new, report = hard("las_waveforms.las")
    start = new.las_header.start_of_waveform_data_packet_record
    record, waveforms = report.output.read_bytes()[start:], before.las_header.evlrs[0].record_data
    assert record[2:].startswith(b"LASF_Spec") and record[60:].startswith(waveforms)


def test_float32_stays_float32(hard):
    *_, report = hard("ply_float32.ply")
    assert b"property float x\n" in report.output.read_bytes()


def test_the_viewpoint_is_kept(hard):
    _, new, _ = hard("pcd_viewpoint.pcd")
    assert_array_equal(new.viewpoint, [100, 200, 3, 0.70710678, 0, 0, 0.70710678])


@pytest.mark.parametrize("name", ["las_accent_in_header.las", "las_version_1_0.las"])
def test_an_odd_header_is_written(hard, name):
    *_, report = hard(name)
    assert len(laspy.read(report.output).points) == 80
