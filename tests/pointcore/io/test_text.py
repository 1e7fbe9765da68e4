import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointcore import io
from pointcore.messages.errors import InputError

EXPECTED = [[1.5, 2, -3], [4, 5e-3, 6]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 -3\n4 5e-3 6",
        "\ufeff1.5\t2\t-3 \r\n\r\n4\t.005\t6\r\n",
        "  1.5   2  -3\r4 0.005 6\r",
        "1.5, 2, -3\n4, 0.005, 6\n",
        "1.5,2,-3,\n,,,\n4,0.005,6,\n",
        "X;Y;Z\n1,5;2;-3\n;;\n4;0,005;6\n",
        "1,5 2,0 -3,0\n4,0 0,005 6,0\n",
        "1,5\t2\t-3\n4\t0,005\t6\n",
        '"1,5","2","-3"\n"4","0,005","6"\n',
        "# a title\n//z y x\n-3 2 1.5\n# a remark\n6 0.005 4\n",
        '"X","Y","Z"\n1.5,2,-3\n4,0.005,6\n',
        "Survey of 12 May 2024\n\n2\n1.5 2 -3\n4 0.005 6\n",
        "sep=;\nSite 7;;\nX (m);Y (m);Z (m)\n1.5;2;-3\n4;0.005;6\n",
        "Point,Northing,Easting,Elevation,Code\nP1,2,1.5,-3,kerb top\nP2,0.005,4,6,\n",
        "P1 1.5 2 -3\nP2 4 0.005 6\n",
        "N,E,Z\n2,1.5,-3\n0.005,4,6\n",
        "Pt;n;e;h\n7;2;1.5;-3\n9;0.005;4;6\n",
        "Hochwert\tRechtswert\tHöhe\n2\t1,5\t-3\n0,005\t4\t6\n",
        '"t","Points:0","Points:1","Points:2"\n0,1.5,2,-3\n1,4,0.005,6\n',
        "# SHOT LAT_CENTRE LON_CENTRE ELEV_CENTRE\n7 2 1.5 -3\n9 0.005 4 6\n",
        "y_m,x_m,z_m\n2,1.5,-3\n0.005,4,6\n",
        "y,x,value\n2,1.5,-3\n0.005,4,6\n",
        "x,y,z,450,550\n1.5,2,-3,1,1\n4,0.005,6,1,1\n",
        "0,1,2\n1.5,2,-3\n4,0.005,6\n",
        "# Created by scanner\n1.5 2 -3\n4 0.005 6\n",
        "# a remark\n" * 300 + "1.5 2 -3\n4 0.005 6\n",
        "name,x,y,z\nP1,1.5,2,-3\nP2,4,0.005,6\nTotal,5.5,2.005,3\n",
        "x,y,z,bands 3 4 5 6\n1.5,2,-3,1\n4,0.005,6,1\n",
        '# x y z note\n1.5 2 -3 ""\n4 0.005 6 ""\n',
        "#1,1.5,2,-3\n#2,4,0.005,6\n",
        "x,y,z\n1.5,2,-3\nx,y,z\n4,0.005,6\n",
        "x,y,z,note\n1.5,2,-3,a 1 2 3 4 5\n4,0.005,6,b 1 2 3 4 5\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "a.xyz").write_bytes(text.encode())
    assert_array_equal(io.read(tmp_path / "a.xyz").points, EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1 2\n3 4\n", "three columns"),
        (b"1 2 3\n4 5 6\n4 5\n", "cut short"),
        (b"1 2 3\n4 5 6\n4 5\n7 8 9\n", "'4 5' lacks"),
        (b"1 2 3\n4 5 6 7\n8 9 1\n", "Expected 3 fields"),
        (b"1 2 x\n4 5 6\n7 8 9\n", "row 1 .*'x'"),
        (b"4,5,6\n#REF!,2,3\n", "row 2 .*#REF!"),
        (b"x y z w\n1 2 3\n", "header names 4"),
        (b"id a b c\n1 2 3 4\n", "which columns"),
        (b"1 5 5 5\n2 6 6 6\n3 7 7 7\n", "may number the rows"),
        (b"1,234.5;2;3\n", "thousands"),
        (b"5\n1 2 3\n", "claims 5 rows"),
        (b"\x89PNG\r\n\x1a\n\0\0", "decode"),
        (b"\xff\xfe\x00\x01", "three columns"),
        (b"ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2 3\n4 5 6\n", "raster"),
        (b"Breite;Laenge;Wert\n1;2;3\n", "which columns.*--columns=id,y,x,z"),
        (b"# shot t a b c\n9.5 4 1.5 2.5 3.5\n", "which columns"),
        (b"a b c data\n1.5 2.5 3.5 4\n", "which columns"),
        (b"# v u w\n1.5 2.5 3.5\n", "which columns"),
        (b'"V1","V2","V3"\n"1",1.5,2.5,3.5\n', "which columns"),
        (b"0,1,2\n7,5,9\n", "a header or a point"),
        (b"x,y,id\n1,2,3\n", "which columns"),
    ],
)
def test_what_is_broken_or_ambiguous_is_named(tmp_path, content, message):
    (tmp_path / "a.xyz").write_bytes(content)
    with pytest.raises(InputError, match=f"a.xyz.*{message}"):
        io.read(tmp_path / "a.xyz")


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_text_stays_text_and_no_cell_is_a_formula(tmp_path, name):
    notes = np.array(["=1+1", 'kerb, "top"', "'@é"])
    io.write(tmp_path / name, io.PointCloud(np.eye(3) / 2, {"=note": notes}))
    content = (tmp_path / name).read_text()
    assert content.count("=") == content.count("'=") == 2
    assert_array_equal(io.read(tmp_path / name).attributes["=note"], notes)


def test_pts_with_several_scans(tmp_path):
    (tmp_path / "a.pts").write_text("1\n1.5 2 -3 9\n1\n4 0.005 6 -7\n")
    cloud = io.read(tmp_path / "a.pts")
    assert_array_equal(cloud.points, EXPECTED)
    assert_array_equal(cloud.attributes["intensity"], [9, -7])


def read(tmp_path, text, name="a.csv", **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return io.read(tmp_path / name, **options)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes("x;y;z;Stärke\r\n1,5;2;-3;Straße\r\n".encode(encoding))
    cloud = io.read(tmp_path / "a.csv")
    assert cloud.attributes["Stärke"] == ["Straße"]
    assert ("Windows-1252" in str(cloud.notes)) == (encoding == "cp1252")


@pytest.mark.parametrize("before", [0, 500])
@pytest.mark.parametrize(
    "cells",
    [
        ["001", "NA", "1E2"],
        ["7", "010", ""],
        ["1E2", "3"],
        ["TRUE", "false"],
        ["9007199254740993", ""],
        ["a", "NA"],
    ],
)
def test_cells_keep_their_spelling_wherever_they_are(tmp_path, cells, before):
    cells = ["5"] * before + cells
    cloud = read(tmp_path, "code,x,y,z,red\n" + "".join(f"{cell},01,2.5,3,007\n" for cell in cells))
    assert cloud.attributes["code"].tolist() == cells
    assert cloud.points[0, 0] == 1 and cloud.attributes["red"][0] == 7


def test_a_missing_number_is_nan(tmp_path):
    cloud = read(tmp_path, "x,y,z,t\nNA,NA,NA,1.5\n1,2,3,NA\n,,,\nnan,nan,nan,nan\n")
    assert_array_equal(cloud.attributes["t"], [1.5, np.nan, np.nan])


def test_a_mark_may_start_a_name_and_skipped_lines_are_counted(tmp_path):
    cloud = read(tmp_path, "Site 7\nname,x,y,z\n#1,1,2,3\nP2,4,5,6\n# P3,7,8,9\n,,,\n#4,1,1,1\n// end\n")
    assert cloud.attributes["name"].tolist() == ["#1", "P2", "#4"]
    assert cloud.notes == ("Skipped 4 lines that hold no point.",)
    assert read(tmp_path, "1,2,3\n#4,5,6\n7,8,9\n").notes == ("Skipped 1 line that holds no point.",)
    assert read(tmp_path, "# remark\n1,2,3\n\n7,8,9\n").notes == ()


def test_a_first_row_with_a_rare_code_is_no_title(tmp_path):
    assert len(read(tmp_path, "P1,1,2,3,kerb\nP2,4,5,6,\nP3,7,8,9,\n")) == 3


@pytest.mark.parametrize("name", ["b.csv", "b.txt", "b.npy", "b.ply", "b.pcd", "b.laz"])
def test_one_long_cell_costs_its_own_length(tmp_path, name):
    long = "longwordlongword " * 9000
    (tmp_path / "a.csv").write_text(f"x,y,z,note\n0,0,0,{long}\n" + "1.5,2,3,a\n" * 2000)
    io.write(tmp_path / name, io.read(tmp_path / "a.csv").take(np.arange(1, 9)))  # Imports are not counted.
    tracemalloc.start()
    cloud = io.read(tmp_path / "a.csv")
    lost = io.write(tmp_path / name, cloud.take(np.arange(len(cloud))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert lost == ([] if name in ("b.csv", "b.txt") else ["note"])
    assert lost or io.read(tmp_path / name).attributes["note"][0] == long


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.npy"])
def test_odd_names_and_cells_come_back_or_are_reported(tmp_path, name):
    cells = np.array(
        ["", " a ", "001", "NA", 'two\n# lines"\n,,,\nmore', "1 2 3 4 5 6 7", "#2", "-5", '6" pipe']
    )
    names = ["X", "Range (m)", "Range_(m)", "(t)", "", "道路", "a,b;c", "#", "1"]
    cloud = io.PointCloud(np.ones((9, 3)) / 3, {key: np.roll(cells, n) for n, key in enumerate(names)})
    lost = io.write(tmp_path / name, cloud)
    back = io.read(tmp_path / name)
    assert_array_equal(back.points, cloud.points)
    for (key, values), (word, found) in zip(cloud.attributes.items(), back.attributes.items(), strict=True):
        assert_array_equal(found, values)
        assert word == key or f"{key!r} is written as {word!r}." in lost.notes


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.npy"])
def test_an_empty_cloud_keeps_its_columns(tmp_path, name):
    io.write(tmp_path / name, io.PointCloud(np.empty((0, 3)), {"t": np.empty(0)}))
    back = io.read(tmp_path / name)
    assert len(back) == 0 and list(back.attributes) == ["t"]


def test_formats_whose_extension_names_the_columns(tmp_path):
    cloud = read(tmp_path, "1 2 3 0.2000000000 1 0\n", "a.xyzrgb")
    assert {name: values[0] for name, values in cloud.attributes.items()} == {
        "red": 51,
        "green": 255,
        "blue": 0,
    }
    assert read(tmp_path, "1 2 3 9 8 7\n", "a.xyzrgb").attributes["red"] == np.uint8(9)
    assert list(read(tmp_path, "1 2 3 0 0 2\n", "a.xyzn").attributes) == ["nx", "ny", "nz"]
    assert list(read(tmp_path, "//X Y Z R G B\n1\n1 2 3 4 5 6\n", "a.asc").attributes) == ["R", "G", "B"]
