"""What holds for every format: telling a cloud from other files, and how failures and losses are told."""

import pickle

import numpy as np
import pytest

from pointcore import io
from pointcore.io.crs import LOCAL, LOST
from pointcore.messages.errors import InputError

POINTS = np.random.default_rng(0).random((9000, 3))


@pytest.mark.parametrize("suffix", io.WRITERS)
@pytest.mark.parametrize("attributes", [{}, {"label": np.arange(9000), "note": np.full(9000, "é 道")}])
def test_whatever_is_written_holds_a_cloud(tmp_path, suffix, attributes):
    io.write(tmp_path / f"a{suffix}", io.PointCloud(POINTS, attributes))
    assert io.holds_cloud(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("suffix", [*io.WRITERS, ".json"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "Dear all,\nthe scan of 12 May 2024 has 3 holes.\nRegards\n",
        "Bring 1 2 3 4\n",
        "year,sales,costs\n2023,1.5,2.5\n2024,3.5,4.5\n",
        "Alice,1,2,3\nBob,4,5,6\n",
        '{"points": [[1, 2, 3], [4, 5, 6]]}',
        "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
        "element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n",
    ],
)
def test_other_files_hold_none(tmp_path, suffix, text):
    (tmp_path / f"a{suffix}").write_text(text)
    assert not io.holds_cloud(tmp_path / f"a{suffix}")
    assert not io.holds_cloud(tmp_path / f"absent{suffix}")


@pytest.mark.parametrize(
    "array",
    [np.ones(9), np.ones((99, 128)), np.ones((9, 9, 3)), np.ones((9, 3), int), np.ones(9, "f4,f4"), [{}]],
)
def test_nor_does_an_array_of_other_data(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert not io.holds_cloud(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("name", "kept"), [("a.las", "the no-data values"), ("a.pcd", "the viewpoint"), ("a.csv", None)]
)
def test_what_has_no_place_is_reported(tmp_path, name, kept):
    viewpoint = np.array([1.0, 2, 3, 1, 0, 0, 0])
    cloud = io.PointCloud(
        np.eye(3), {"t": np.ones(3)}, None, np.array([[0, 1, 2]]), None, viewpoint, {"t": -9}
    )
    assert set(io.write(tmp_path / name, cloud)) == {"the no-data values", "the viewpoint", "the faces"} - {
        kept
    }


@pytest.mark.parametrize(
    ("kind", "raised"),
    [
        (type("PanicException", (BaseException,), {}), InputError),
        (MemoryError, InputError),
        (KeyboardInterrupt, KeyboardInterrupt),
    ],
)
def test_a_panic_is_a_refusal_but_an_interrupt_is_not(tmp_path, kind, raised):
    (tmp_path / "a.laz").touch()
    with pytest.raises(raised), io.reading(tmp_path / "a.laz"):
        raise kind


@pytest.mark.parametrize("suffix", io.WRITERS)
@pytest.mark.parametrize(("crs", "lost"), [(LOCAL, []), ("no such system", [LOST])])
def test_local_is_no_coordinate_system_to_write_or_lose(tmp_path, suffix, crs, lost):
    assert io.write(tmp_path / f"a{suffix}", io.PointCloud(np.eye(3), crs=crs)) == lost
    assert io.read(tmp_path / f"a{suffix}").crs is None


@pytest.mark.parametrize("suffix", sorted(io.READERS.keys() - io.NAMEABLE.keys()))
def test_a_format_that_names_its_columns_refuses_other_names(tmp_path, suffix):
    (tmp_path / f"a{suffix}").touch()
    with pytest.raises(InputError, match="names its own columns"):
        io.read(tmp_path / f"a{suffix}", columns=["y", "x", "z"])


WEIGHTS = np.random.default_rng(0).normal(0, 0.02, (64, 256)).astype(np.float32)
SWEEP = np.column_stack([POINTS * [80, 80, 3] - [40, 40, 2], POINTS[::-1, 0]]).astype(np.float32)


@pytest.mark.parametrize(
    ("content", "is_other"),
    [
        (WEIGHTS.tobytes(), True),
        (pickle.dumps(WEIGHTS), True),
        (np.random.default_rng(0).bytes(4000), True),
        (b"", True),
        (SWEEP.tobytes(), False),
        (SWEEP.tobytes()[:-3], False),
        ((POINTS + np.array([-9, 0, 9])).astype(np.float32).tobytes(), False),
        ({"kernel": WEIGHTS, "bias": WEIGHTS[0], "head": WEIGHTS.T}, True),
        ({"pos": WEIGHTS}, True),
        ({"labels": np.arange(9)}, True),
        ({"points": POINTS, "pose": np.eye(4)}, False),
        ({"arr_0": POINTS}, False),
        (dict(zip("xyz", POINTS.T, strict=True)), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_weights_are_other_data_but_a_damaged_cloud_is_not(tmp_path, content, is_other):
    path = tmp_path / ("a.npz" if isinstance(content, dict) else "a.bin")
    np.savez(path, **content) if isinstance(content, dict) else path.write_bytes(content)
    assert io.is_other_data(path) == is_other
    assert not io.is_other_data(path.rename(tmp_path / "a.ply"))


def test_a_refusal_escapes_the_control_characters_that_it_quotes(tmp_path):
    (tmp_path / "a.pcd").write_bytes(b"FIELDS x y\x1c\x1b\nPOINTS 0\nDATA binary\n")
    with pytest.raises(InputError, match=r"x, y\\x1c\\x1b"):
        io.read(tmp_path / "a.pcd")
