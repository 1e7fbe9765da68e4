"""What PLY and PCD share in writing."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pointcore import io
from pointcore.io.cloud import Stream
from pointcore.io.names import COLOUR

POINTS = np.random.default_rng(0).uniform(-50, 50, (256, 3))
BYTES = np.arange(256)


@pytest.fixture(params=["a.ply", "a.pcd"])
def path(request, tmp_path):
    return tmp_path / request.param


def is_float32(path):
    return bool(re.search(rb"property float x\n|SIZE 4 4 4\s", path.read_bytes()))


@pytest.mark.parametrize(
    ("points", "narrow"),
    [
        (POINTS.astype(np.float32), True),
        (np.vstack([POINTS.round(3), [np.nan, np.inf, 0]]), True),
        (POINTS.round(5), True),
        (np.rint(POINTS * 1000 - 1e6) * 0.001 + 1000, True),
        (np.char.mod("%g", POINTS**3 / 1e4).astype(float), True),
        (POINTS.astype(np.float32).astype(str).astype(float), True),
        (POINTS.round(6), False),
        (POINTS, False),
        (POINTS.round(3) + 9e4, False),
        (POINTS.round(1) + 5e5, False),
        (POINTS * 1e40, False),
    ],
)
def test_coordinates_are_float32_if_that_keeps_their_digits_and_any_change_is_reported(path, points, narrow):
    notes = " ".join(io.write(path, io.PointCloud(points)).notes)
    back = io.read(path).points
    assert is_float32(path) == narrow
    assert ("PCL" in notes) == (not narrow)
    assert_allclose(back, points, rtol=6e-8 * narrow)
    assert ("they move by" in notes) == (not np.array_equal(back, points, equal_nan=True))


@pytest.mark.parametrize(("resolution", "narrow"), [(1e-4, True), (1e-6, False)])
def test_new_points_may_need_float64(path, resolution, narrow):
    stream = Stream.of(io.PointCloud(POINTS.astype(np.float32)))
    io.write(path, replace(stream, resolution=np.full(3, resolution)))
    assert is_float32(path) == narrow


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (BYTES.astype(np.uint8), None),
        (BYTES.astype(np.uint16), "8 bits, which loses nothing"),
        (BYTES.astype(np.float32), "8 bits, which loses nothing"),
        ((BYTES * 256).astype(np.uint16), "0-65535 to 0-255, which loses nothing"),
        ((BYTES * 257).astype(np.uint16), "0-65535 to 0-255, which loses nothing"),
        ((BYTES * 256 + 9).astype(np.uint16), "0-65535 to 0-255, which loses precision"),
        ((BYTES / 255).astype(np.float32), "0-1 to 0-255, which loses nothing"),
        ((BYTES / 255).round(3), "0-1 to 0-255, which loses precision"),
    ],
)
def test_colours_are_written_in_8_bits(path, values, note):
    lost = io.write(path, io.PointCloud(POINTS.astype(np.float32), dict.fromkeys(COLOUR, values)))
    assert_array_equal(io.read(path).attributes["green"], BYTES.astype(np.uint8), strict=True)
    assert lost == [] and (note in lost.notes[0] if note else not lost.notes)


def test_values_that_are_no_colours_stay_as_they_are(path):
    io.write(path, io.PointCloud(POINTS, dict(zip("rgb", POINTS.T, strict=True))))
    assert_array_equal(io.read(path).attributes["g"], POINTS[:, 1])


def test_names_become_ones_that_every_program_takes_and_each_is_reported(path):
    names = {
        **{"Red": "red", "Green": "green", "Blue": "blue", "RED": "field_RED"},
        **{"Range (m)": "Range_m_2", "Range_m": "Range_m", "id": "id", "ID": "ID_2"},
        **{"2nd": "field_2nd", "X": "field_X", "强度": "field"},
        "rgb": "field_rgb" if path.suffix == ".pcd" else "rgb",
    }
    attributes = {name: np.full(256, number, np.uint8) for number, name in enumerate(names)}
    notes = io.write(path, io.PointCloud(POINTS.astype(np.float32), attributes)).notes
    back = io.read(path).attributes
    assert [back[word][0] for word in names.values()] == list(range(len(names)))
    assert list(notes) == [
        f"{name!r} is written as {word!r}." for name, word in names.items() if name != word
    ]


def test_small_64_bit_integers_are_written_in_32(path):
    (note,) = io.write(path, io.PointCloud(POINTS.astype(np.float32), {"label": BYTES - 9})).notes
    assert note == "'label' is written as int32, with the same values."
    assert_array_equal(io.read(path).attributes["label"], (BYTES - 9).astype(np.int32), strict=True)


def test_ply_keeps_64_bit_integers_exactly_or_names_them(tmp_path):
    attributes = {"small": BYTES, "large": BYTES + 2**40, "huge": np.full(256, 2**64 - 1, np.uint64)}
    lost = io.write(tmp_path / "a.ply", io.PointCloud(POINTS.astype(np.float32), attributes))
    assert lost == ["huge"] and len(lost.notes) == 2
    assert_array_equal(io.read(tmp_path / "a.ply").attributes["large"], attributes["large"])


def test_an_empty_cloud_is_written_and_read(path):
    io.write(path, io.PointCloud(POINTS[:0], dict.fromkeys(COLOUR, BYTES[:0])))
    assert len(io.read(path)) == 0
