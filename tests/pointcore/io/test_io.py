import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gcnma import InputError, io
from pointcore.io import FORMATS, ply
from tests.helpers import sphere

EXPECTED = [[1.5, 2, -3], [4, 5e-3, 6]]


@pytest.mark.parametrize("name", ["a.ply", "a.xyz", "new folder/É.PLY"])
def test_round_trip_is_exact(tmp_path, name):
    attributes = {"red": np.arange(9, dtype=np.uint8), "scan id": np.arange(9), "ok": np.ones(9, bool)}
    cloud = io.PointCloud(sphere(9) + 5e6, attributes)
    io.write(tmp_path / name, cloud)
    back = io.read(tmp_path / name)
    assert_array_equal(back.points, cloud.points)
    assert list(back.attributes) == ["red", "scan_id", "ok"]
    assert_array_equal(list(back.attributes.values()), list(attributes.values()))


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 -3\n4 5e-3 6",
        "\ufeff1.5\t2\t-3 \r\n\r\n4\t.005\t6\r\n",
        "1.5, 2, -3\n4, 0.005, 6\n",
        "X;Y;Z\n1.5;2;-3\n4;0.005;6\n",
        "# a title\n//z y x\n-3 2 1.5\n6 0.005 4\n",
        '"X","Y","Z"\n1.5,2,-3\n4,0.005,6\n',
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "a.xyz").write_bytes(text.encode())
    assert_array_equal(io.read(tmp_path / "a.xyz").points, EXPECTED)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xyz", b"1,5 2,5 3,5\n", "1,5"),
        ("a.xyz", b"1 2\n3 4\n", "three columns"),
        ("a.xyz", b"1 2 3\n4 5\n", "columns"),
        ("a.xyz", b"x y z w\n1 2 3\n", "header names 4"),
        ("a.xyz", b"id east north up\n1 2 3 4\n", "which columns"),
        ("a.xyz", b"\xff\xfe\x00\x01", "decode"),
        ("a.ply", b"not a ply file", "ply"),
        (
            "a.ply",
            b"ply\nformat ascii 1.0\nelement vertex 5\nproperty float x\nend_header\n1\n",
            "end-of-file",
        ),
        ("a.doc", b"", "extension"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        io.read(tmp_path / name)


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path, monkeypatch):
    def full_disk(path, cloud):
        path.write_text("half")
        raise OSError("No space left on device")

    (tmp_path / "a.ply").write_text("old")
    monkeypatch.setattr(ply, "write", full_disk)
    with pytest.raises(OSError, match="No space"):
        io.write(tmp_path / "a.ply", io.PointCloud(sphere(3)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_real_files_read_as_their_manifest_says(real_data):
    with (real_data / "files" / "manifest.csv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["file"].endswith(tuple(FORMATS))]
    assert len(rows) > 5
    for row in rows:
        points = io.read(real_data / "files" / row["file"]).points
        assert len(points) == int(row["rows"])
        assert_allclose(points.max(axis=0), [float(row[f"max_{axis}"]) for axis in "xyz"], rtol=0, atol=1e-5)
