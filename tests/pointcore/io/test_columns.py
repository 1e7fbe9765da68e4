"""Columns without names: what is guessed, what is refused, and how `columns` settles it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointcore import io
from pointcore.messages.errors import InputError

N = 400
RANDOM = np.random.default_rng(0)
LOCAL = RANDOM.uniform(0, 50, (N, 3)).round(3)
MAP = LOCAL + np.array([500_000, 5_400_000, 0])
PATH = np.cumsum(RANDOM.normal(size=(N, 3)), axis=0)
GRID = np.column_stack([*np.divmod(np.arange(N), 20), LOCAL[:, 2]])
FRACTION, BYTES = RANDOM.random(N), RANDOM.integers(0, 256, (N, 3))
GAPS = np.cumsum(RANDOM.choice([1, 1, 1, 2, 9], N))
LEADING = {
    "rows": np.arange(N),
    "ids with gaps": 100 + GAPS,
    "shuffled ids": RANDOM.permutation(N),
    "ids that start again": np.arange(N) % 100,
    "falling ids": 9000 - GAPS,
    "seconds": np.arange(N) * 0.1,
    "uneven seconds": np.cumsum(RANDOM.exponential(0.001, N)),
    "gps time": 246_493 + np.sort(FRACTION),
    "unsorted gps time": 246_493 + FRACTION,
    "unix time": 1.7e9 + np.cumsum(FRACTION),
}


def save(tmp_path, suffix, *columns):
    path, table = tmp_path / f"a.{suffix}", np.column_stack(columns)
    {"npy": np.save, "npz": np.savez}.get(suffix, np.savetxt)(path, table)
    return path


@pytest.mark.parametrize("suffix", ["txt", "npy"])
@pytest.mark.parametrize(
    "points", [LOCAL, MAP, PATH, np.rint(LOCAL * 1000)], ids=["local", "map", "path", "mm"]
)
@pytest.mark.parametrize("kind", LEADING)
def test_a_leading_id_or_time_is_never_x(tmp_path, suffix, points, kind):
    path = save(tmp_path, suffix, LEADING[kind], points)
    with pytest.raises(InputError, match=f"a.{suffix}.*--columns=id,y,x,z"):
        io.read(path)
    cloud = io.read(path, columns=["id", "y", "x", "z"])
    assert_array_equal(cloud.points, points[:, [1, 0, 2]])
    assert_array_equal(cloud.attributes["id"], LEADING[kind])
    assert cloud.notes == ()


@pytest.mark.parametrize(
    "leading", [np.arange(N) // 50, RANDOM.integers(0, 9, N), RANDOM.permutation(10**6)[:N]]
)
def test_nor_is_a_frame_a_class_or_a_sparse_id(tmp_path, leading):
    with pytest.raises(InputError, match="--columns"):
        io.read(save(tmp_path, "txt", leading, LOCAL))


ORDINARY = {
    "local": LOCAL,
    "map": MAP,
    "sorted": LOCAL[LOCAL[:, 0].argsort()],
    "sorted map": MAP[MAP[:, 0].argsort()],
    "grid": GRID,
    "grid by rows": GRID[:, [1, 0, 2]],
    "uneven grid": GRID * [1, 0.1, 1],
    "map grid": GRID + np.array([500_000, 5_400_000, 0]),
    "voxels": np.rint(LOCAL),
    "millimetres": np.rint(LOCAL * 1000),
    "whole x": np.column_stack([np.rint(LOCAL[:, 0]), LOCAL[:, 1:]]),
    "path": PATH,
    "earth-centred": LOCAL + np.array([4_157_000, 671_000, 4_774_000]),
    "three": np.arange(9).reshape(3, 3) + 1.5,
    "three whole": np.arange(9).reshape(3, 3) + 1,
}


@pytest.mark.parametrize("extra", [FRACTION, BYTES[:, 0], np.ones(N)], ids=["fraction", "byte", "constant"])
@pytest.mark.parametrize("kind", ORDINARY)
def test_coordinates_before_another_column_are_read_with_a_note(tmp_path, kind, extra):
    points = ORDINARY[kind]
    cloud = io.read(save(tmp_path, "txt", points, extra[: len(points)]))
    assert_array_equal(cloud.points, points)
    assert cloud.notes == ("The columns were taken as x,y,z,column_4.",)


@pytest.mark.parametrize(
    ("columns", "is_colour"),
    [
        (BYTES, True),
        (np.tile([255, 0, 0], (N, 1)), True),
        (np.tile([200, 100, 5], (N, 1)), True),
        (BYTES % [3, 4, 18], False),
        (BYTES % [3, 4, 66], False),
        (BYTES % [256, 4, 256], False),
        (BYTES * 0, False),
    ],
)
def test_small_codes_are_no_colour(tmp_path, columns, is_colour):
    assert ("red" in io.read(save(tmp_path, "txt", LOCAL, columns)).attributes) == is_colour


@pytest.mark.parametrize("suffix", ["txt", "npy", "npz", "asc", "xyzn"])
def test_columns_are_named_from_the_left(tmp_path, suffix):
    path = save(tmp_path, suffix, BYTES, LOCAL, FRACTION)
    cloud = io.read(path, columns=["r", "g", "b", "x", "y", "z"])
    assert_array_equal(cloud.points, LOCAL)
    assert list(cloud.attributes) == ["r", "g", "b", "column_7"] and cloud.attributes["r"].dtype == np.uint8


def test_columns_replace_a_header(tmp_path):
    (tmp_path / "a.csv").write_text("Nr,B,L,W,Art\n001,2,1,3,Zaun\n")
    cloud = io.read(tmp_path / "a.csv", columns=["id", "y", "x", "z"])
    assert cloud.points.tolist() == [[1, 2, 3]]
    assert {name: values[0] for name, values in cloud.attributes.items()} == {"id": "001", "Art": "Zaun"}


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("a.ply", "xyz", "leave out --columns"),
        ("a.xyz", "xyzt", "names 4 columns, but the rows have 3"),
        ("a.xyz", "abc", "must have x, y and z"),
        ("a.xyz", "", "must have x, y and z"),
        ("a.npy", "xyzz", "each name once"),
    ],
)
def test_columns_are_never_ignored(tmp_path, name, columns, message):
    io.write(tmp_path / name, io.PointCloud(LOCAL))
    with pytest.raises(InputError, match=message):
        io.read(tmp_path / name, columns=list(columns))


@pytest.mark.parametrize("name", ["a.xyz", "a.npy"])
@pytest.mark.parametrize(
    "cloud",
    [
        io.PointCloud(np.column_stack([GAPS, LOCAL[:, :2]]), {"column_4": FRACTION}),
        io.PointCloud(LOCAL, dict(zip(("red", "green", "blue"), BYTES.T % 4, strict=True))),
        io.PointCloud(LOCAL, {"column_4": GAPS + 2**60}),
    ],
)
def test_what_a_guess_would_get_wrong_is_written_with_names(tmp_path, name, cloud):
    assert io.write(tmp_path / name, cloud) == []
    back = io.read(tmp_path / name)
    assert_array_equal(back.points, cloud.points)
    assert {key: values.tolist() for key, values in back.attributes.items()} == {
        key: values.tolist() for key, values in cloud.attributes.items()
    }
