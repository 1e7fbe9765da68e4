import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gcnma import InputError, io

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
        (b"\xff\xfe\x00\x01", "decode"),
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
