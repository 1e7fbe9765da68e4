import codecs
import struct

import lzf
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointcore import io
from pointcore.messages.errors import InputError

THREE = np.arange(1.5, 10, dtype="<f4").reshape(3, 3)
ENCODINGS = ["ascii", "binary", "binary_compressed"]


def pcd(encoding, *extra):
    """Each extra field is a name and `(3, count)` values."""
    names, tables = zip(*zip("xyz", THREE.T[..., None], strict=True), *extra, strict=True)
    lines = {
        "VERSION": [".7"],
        "FIELDS": names,
        "SIZE": [table.itemsize for table in tables],
        "TYPE": [table.dtype.kind.upper() for table in tables],
        "COUNT": [table.shape[1] for table in tables],
        **{"WIDTH": [3], "HEIGHT": [1], "POINTS": [3], "DATA": [encoding]},
    }
    header = "".join(f"{key} {' '.join(map(str, words))}\n" for key, words in lines.items()).encode()
    if encoding == "ascii":
        return header, "".join(
            " ".join(str(v) for t in tables for v in t[n]) + "\n" for n in range(3)
        ).encode()
    if encoding == "binary":
        return header, b"".join(table[n].tobytes() for n in range(3) for table in tables)
    plain = b"".join(table.tobytes() for table in tables)
    packed = lzf.compress(plain, 2 * len(plain))
    return header, struct.pack("<II", len(packed), len(plain)) + packed


@pytest.fixture
def read(tmp_path):
    def read(*parts):
        (tmp_path / "a.pcd").write_bytes(b"".join(parts))
        return io.read(tmp_path / "a.pcd")

    return read


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_fields_of_any_name_and_count_are_read(read, encoding):
    array, big = np.arange(9, dtype="<i2").reshape(3, 3), np.full((3, 1), 2**63 + 1, "<u8")
    padding = [("_", np.zeros((3, count), "u1")) for count in (0, 3)]
    cloud = read(*pcd(encoding, ("Rough_(0.5)", THREE[:, :1]), *padding, ("höhe", array), ("id", big)))
    assert_array_equal(cloud.points, THREE)
    assert list(cloud.attributes) == ["Rough_(0.5)", "höhe_0", "höhe_1", "höhe_2", "id"]
    for values, right in zip(cloud.attributes.values(), [THREE[:, 0], *array.T, big[:, 0]], strict=True):
        assert_array_equal(values, right, strict=True)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"VERSION", codecs.BOM_UTF8 + b"VERSION"),
        (b"VERSION", "# DATA 点云\n\nVERSION".encode("gbk")),
        (b"\n", b" \r\n"),
        (b" ", b" \t"),
        (b"POINTS 3\n", b""),
        (b"COUNT 1 1 1\n", b""),
    ],
)
def test_a_header_is_read_however_it_is_spelled(read, encoding, old, new):
    header, data = pcd(encoding)
    cloud = read(header.replace(old, new), data.replace(old, new) if encoding == "ascii" else data)
    assert_array_equal(cloud.points, THREE)
    assert cloud.viewpoint is None and not cloud.notes


@pytest.mark.parametrize("encoding", ENCODINGS[1:])
def test_a_binary_colour_is_its_bits_even_where_they_make_a_whole_number(read, encoding):
    cloud = read(*pcd(encoding, ("rgb", np.full((3, 1), 4210800, "<f4"))))
    assert [values[0] for values in cloud.attributes.values()] == [128, 128, 224]


@pytest.mark.parametrize(
    ("word", "colour"),
    [
        *(
            (word, [200, 100, 50])
            for word in ("4291322930", "13132850", "13132850.0", "-3644366", "1.8403043e-38")
        ),
        ("4.2108e+06", [128, 128, 224]),
    ],
)
def test_a_text_colour_is_an_integer_or_a_float(read, word, colour):
    header, data = pcd("ascii", ("rgb", np.full((3, 1), 77, "<f4")))
    cloud = read(header, data.replace(b"77.0", word.encode()))
    assert [values[0] for values in cloud.attributes.values()] == colour


def test_text_coordinates_keep_their_digits(read):
    header, data = pcd("ascii")
    assert read(header, data.replace(b"1.5", b"5400000.11")).points[0, 0] == 5400000.11


def test_a_viewpoint_is_kept(tmp_path):
    viewpoint = np.array([500000.123, 200, 3, 0.5**0.5, 0, 0, 0.5**0.5])
    for given in (viewpoint, None):
        assert io.write(tmp_path / "a.pcd", io.PointCloud(THREE, viewpoint=given)) == []
        assert_array_equal(io.read(tmp_path / "a.pcd").viewpoint, given)


def test_pcd_is_written_as_pcl_reads_it(tmp_path):
    attributes = {"nx": 0.6, "ny": 0.0, "nz": 0.8, "intensity": 900, "red": 200, "green": 100, "blue": 50}
    io.write(
        tmp_path / "a.pcd", io.PointCloud(THREE, {name: [value] * 3 for name, value in attributes.items()})
    )
    header, data = (tmp_path / "a.pcd").read_bytes().split(b"DATA binary\n")
    assert (
        b"FIELDS x y z normal_x normal_y normal_z intensity rgb\nSIZE" + b" 4" * 8 + b"\nTYPE" + b" F" * 8
        in header
    )
    assert data[:32] == struct.pack("<7f4B", *THREE[0], 0.6, 0, 0.8, 900, 50, 100, 200, 0)
    assert {
        name: values[0] for name, values in io.read(tmp_path / "a.pcd").attributes.items()
    } == pytest.approx(attributes)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"POINTS 3", b"POINTS 4"),
        (b"POINTS 3", b"POINTS 300000000"),
        (b"COUNT 1 1 1", b"COUNT 1 1 3000000000"),
        (b"SIZE 4 4 4", b"SIZE 4 4"),
        (b"SIZE 4 4 4", b"SIZE 4 4 3"),
        (b"DATA", b"DATA zip"),
    ],
)
def test_a_wrong_header_is_refused_with_a_remedy(read, encoding, old, new):
    header, data = pcd(encoding)
    with pytest.raises(InputError, match=r"a\.pcd: .* again\.$"):
        read(header.replace(old, new), data)
