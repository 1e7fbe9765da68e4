"""PTS, PTX and bare sweeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pointcore import io
from pointcore.messages.errors import InputError

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.normal(size=(60, 3)).astype(np.float32) * [20, 20, 1]
COLOUR = dict(zip(("red", "green", "blue"), RANDOM.integers(0, 256, (3, 60), np.uint8), strict=True))
NORMAL = {"nx": np.zeros(60), "ny": np.zeros(60), "nz": np.ones(60)}
INTENSITY, RING = RANDOM.random(60), np.arange(60) % 32


@pytest.mark.parametrize(
    ("attributes", "width", "lost"),
    [
        ({}, 3, []),
        ({"intensity": RING}, 4, []),
        (COLOUR, 7, []),
        (NORMAL, 3, [*NORMAL]),
        (COLOUR | NORMAL, 7, [*NORMAL]),
    ],
)
def test_pts_has_only_the_widths_that_pdal_takes(tmp_path, attributes, width, lost):
    assert io.write(tmp_path / "a.pts", io.PointCloud(POINTS, attributes)) == lost
    assert np.loadtxt(tmp_path / "a.pts", skiprows=1).shape == (60, width)
    back = io.read(tmp_path / "a.pts")
    assert list(back.attributes) == [name for name in attributes if name not in lost]
    for name, values in back.attributes.items():
        assert_array_equal(values, attributes[name])


def test_a_pts_intensity_that_pdal_would_refuse_is_scaled(tmp_path):
    lost = io.write(tmp_path / "a.pts", io.PointCloud(POINTS[:3], {"Intensity": [0, 65535, np.nan]}))
    assert_array_equal(io.read(tmp_path / "a.pts").attributes["intensity"], [-2048, 2047, 0])
    assert len(lost.notes) == 3


def test_a_pts_intensity_cannot_pass_for_red(tmp_path):
    io.write(tmp_path / "a.pts", io.PointCloud(POINTS, {"intensity": RING} | COLOUR))
    assert (tmp_path / "a.pts").read_text().split()[4] == "0.0"


def test_a_16_bit_colour_goes_into_pts_with_a_note(tmp_path):
    deep = {name: values * np.uint16(257) for name, values in COLOUR.items()}
    lost = io.write(tmp_path / "a.pts", io.PointCloud(POINTS, deep))
    assert lost == [] and "8 bits, scaled from 0-65535 to 0-255, which loses nothing." in lost.notes[0]
    assert_array_equal(io.read(tmp_path / "a.pts").attributes["blue"], COLOUR["blue"])


def test_a_later_pts_scan_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "a.pts").write_text("1\n1 2 3\n2\n4 5 6\n")
    with pytest.raises(InputError, match="claims 3 rows"):
        io.read(tmp_path / "a.pts")


STILL = "2\n1\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n"
TURNED = "1\n2\n9 0 0\n0 1 0\n-1 0 0\n0 0 1\n0 1 0 0\n-1 0 0 0\n0 0 1 0\n9 0 0 1\n"
PTX = f"{STILL}0 0 0 0.5\n1 2 3 0.25 9 8 7\n{TURNED}1 2 3 0.75 6 5 4\n0 0 0 0.5 0 0 0\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_ptx_scans_are_joined_in_the_common_frame(tmp_path, end):
    (tmp_path / "a.ptx").write_bytes(PTX.replace("\n", end).encode())
    cloud = io.read(tmp_path / "a.ptx")
    assert_array_equal(cloud.points, [[np.nan] * 3, [1, 2, 3], [7, 1, 3], [np.nan] * 3])
    assert_array_equal(cloud.attributes["intensity"], [0.5, 0.25, 0.75, 0.5])
    assert cloud.attributes["red"].tolist() == [0, 9, 6, 0] and cloud.attributes["red"].dtype == np.uint8


@pytest.mark.parametrize(
    "text", ["", "1 2 3\n" * 20, PTX[:-16], f"{STILL}1 2 3 4\n1 2", STILL + "1 2 3 4\n" * 3]
)
def test_a_broken_ptx_is_refused(tmp_path, text):
    (tmp_path / "a.ptx").write_text(text)
    with pytest.raises(InputError, match=r"a\.ptx.*(cut short|header of ten lines)"):
        io.read(tmp_path / "a.ptx")


@pytest.mark.parametrize("count", [60, 59])  # 60 rows of either width are whole rows of the other too.
@pytest.mark.parametrize("offset", [0, 100])
@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("a.bin", {"intensity": INTENSITY}),
        ("a.bin", {"intensity": np.rint(255 * INTENSITY)}),
        ("a.bin", {"intensity": np.rint(255 * INTENSITY), "ring": RING}),
        ("a.pcd.bin", {"intensity": INTENSITY, "ring": RING}),
    ],
)
def test_kitti_and_nuscenes_are_told_apart(tmp_path, name, attributes, offset, count):
    np.column_stack([POINTS + offset, *attributes.values()])[:count].astype("<f4").tofile(tmp_path / name)
    cloud = io.read(tmp_path / name)
    assert_allclose(cloud.points, POINTS[:count] + offset, rtol=1e-6)
    assert cloud.notes == (f"The columns were taken as x,y,z,{','.join(attributes)}.",)


@pytest.mark.parametrize(
    "content",
    [
        POINTS.astype("<f4").tobytes(),
        (POINTS + np.array([100, 100, 5])).astype("<f4").tobytes(),
        np.column_stack([POINTS + 100, *COLOUR.values()]).astype("<f4").tobytes(),
        np.column_stack([POINTS / 3, INTENSITY]).tobytes(),
        RANDOM.bytes(800),
        bytes(17),
    ],
    ids=["three", "three positive", "six", "doubles", "noise", "cut"],
)
def test_any_other_bin_is_refused(tmp_path, content):
    (tmp_path / "a.bin").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.bin.*--columns"):
        io.read(tmp_path / "a.bin")


def test_columns_give_a_bin_its_width(tmp_path):
    POINTS.astype("<f4").tofile(tmp_path / "a.bin")
    assert_allclose(io.read(tmp_path / "a.bin", columns=["x", "y", "z"]).points, POINTS, rtol=1e-6)
    with pytest.raises(InputError, match="no whole rows of 7"):
        io.read(tmp_path / "a.bin", columns=list("xyzabcd"))
