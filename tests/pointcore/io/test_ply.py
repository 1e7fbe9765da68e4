import codecs
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointcore import io
from pointcore.messages.errors import InputError

THREE = np.arange(1.5, 10).reshape(3, 3)
XYZ = "property float x\nproperty float y\nproperty float z\n"
ROWS = "1.5 2.5 3.5\n4.5 5.5 6.5\n7.5 8.5 9.5\n"
FACES = "element face {}\nproperty list uchar int vertex_indices\n"


def header(more="", encoding="ascii", count=3):
    return f"ply\nformat {encoding} 1.0\nelement vertex {count}\n{XYZ}{more}end_header\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "a.ply").write_bytes(content.encode() if isinstance(content, str) else content)
        return io.read(tmp_path / "a.ply")

    return read


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"ply\n", codecs.BOM_UTF8 + b"ply\n"),
        (b"ply\n", b"ply \n"),
        (b"\n", b"\r\n"),
        (b"\n", b"\r"),
        (b"end_header\n", b"end_header \r\n"),
        (b" ", b"\t"),
        (b"element", "comment 年 end_header\n\nelement".encode()),
        (b"element", "comment 点云\nelement".encode("gbk")),
        (b"element", b"Made by an old exporter\nelement"),
        (b"float", b"float32"),
    ],
)
def test_a_header_is_read_however_it_is_spelled(read, encoding, old, new):
    data = ROWS.encode().replace(old, new)
    if encoding != "ascii":
        data = THREE.astype(">f4" if "big" in encoding else "<f4").tobytes()
    assert_array_equal(read(header(encoding=encoding).encode().replace(old, new) + data).points, THREE)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_data_may_start_with_the_byte_of_a_line_feed(read, end):
    data = b"\n" + THREE.astype("<f4").tobytes()[1:]
    cloud = read(header(encoding="binary_little_endian").replace("\n", end).encode() + data)
    assert cloud.points.astype("<f4").tobytes() == data


def test_text_may_be_utf_16(read):
    assert_array_equal(read((header() + ROWS).encode("utf-16")).points, THREE)


def test_text_keeps_its_digits_whichever_type_is_declared(read):
    types = {"red": "uchar", "big": "uchar", "id": "int64", "time": "float", "weight": "float"}
    more = "".join(f"property {kind} {name}\n" for name, kind in types.items())
    cloud = read(
        header(more, count=1) + f"500000.11 5400000.22 -1.#IND 200.000 300 {2**60 + 1} 310000000.25 0.1"
    )
    assert_array_equal(cloud.points, [[500000.11, 5400000.22, np.nan]])
    assert [values[0] for values in cloud.attributes.values()] == [
        200,
        300,
        2**60 + 1,
        310000000.25,
        np.float32(0.1),
    ]
    assert cloud.attributes["red"].dtype == np.uint8


@pytest.mark.parametrize("order", ["ascii", "<", ">"])
@pytest.mark.parametrize("polygons", [[[0, 1, 2], [0, 2, 3]], [[0, 1, 2, 3]], [[0, 1], [0, 1, 2, 3], []]])
def test_faces_may_come_first_and_among_other_properties(read, order, polygons):
    square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    encoding = {"<": "binary_little_endian", ">": "binary_big_endian"}.get(order, order)
    faces = f"element face {len(polygons)}\nproperty short a\nproperty list int uint vertex_index\n"
    faces += "property float b\n"
    content = (
        header(encoding=encoding, count=4).replace("element", f"element none 9\n{faces}element").encode()
    )
    rows = [(f"hi{len(each)}If", [7, len(each), *each, 0.5]) for each in polygons] + [
        ("3f", row) for row in square
    ]
    for form, row in rows:
        content += (
            f"{' '.join(map(str, row))}\n".encode() if order == "ascii" else struct.pack(order + form, *row)
        )
    cloud = read(content)
    assert_array_equal(cloud.points, square)
    assert cloud.faces.tolist() == [[0, 1, 2], [0, 2, 3]] and not cloud.notes


def test_lists_of_vertices_become_columns_or_are_reported(read):
    more = "property list uchar float uv\nproperty list uchar int views\n"
    cloud = read(header(more, count=2) + "0 0 0 2 .5 .25 1 4\n1 1 1 2 1 2 0\n")
    assert {name: list(values) for name, values in cloud.attributes.items()} == {
        "uv_0": [0.5, 1],
        "uv_1": [0.25, 2],
    }
    assert "'views'" in cloud.notes[0]


def test_data_beyond_the_count_is_reported(read):
    assert "1 lines" in read(header(count=2) + ROWS).notes[0]
    binary = header(encoding="binary_little_endian", count=2).encode() + THREE.astype("<f4").tobytes()
    assert "12 bytes" in read(binary).notes[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "does not start with 'ply'"),
        (header()[:-5], "no end_header"),
        (header(count=-3) + ROWS, "where a count belongs"),
        (header(count=4) + ROWS, "cut short"),
        (header("property int a\n") + ROWS, "names 4 columns"),
        (header("property text a\n") + ROWS, "no type 'text'"),
        (header() + ROWS.replace("5.5", "five"), "'five' where a number"),
        (header(FACES.format(1)) + ROWS + "3 0 1 3\n", "names a vertex"),
        (header(FACES.format(1)) + ROWS + "4 0 1 2\n", "row 1 of 'face'"),
        (header(FACES.format(10**12)) + ROWS, "claims"),
        (header(FACES.format(10**12), "binary_little_endian") + "a" * 99, "claims"),
        (header(FACES.format(1).replace("uchar", "uint"), "binary_little_endian") + "a" * 99, "cut short"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=rf"a\.ply: .*{cause}"):
        read(content)
