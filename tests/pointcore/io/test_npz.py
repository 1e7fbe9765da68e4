import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointcore import io
from pointcore.messages.errors import InputError

POINTS = np.random.default_rng(0).random((20, 3))
LABEL = np.arange(20)


@pytest.mark.parametrize(
    ("arrays", "names"),
    [
        ({"arr_0": POINTS}, []),
        ({"scan": POINTS, "label": LABEL[:, None]}, ["label"]),
        (
            {"normals": -POINTS, "points": POINTS, "colors": POINTS > 0.5},
            ["nx", "ny", "nz", "red", "green", "blue"],
        ),
        ({"label": LABEL, **dict(zip("zyx", POINTS.T[::-1], strict=True))}, ["label"]),
        ({"feature": -POINTS, "xyz": POINTS}, ["feature_0", "feature_1", "feature_2"]),
    ],
)
def test_the_points_are_found_among_the_arrays(tmp_path, arrays, names):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    cloud = io.read(tmp_path / "a.npz")
    assert_array_equal(cloud.points, POINTS)
    assert list(cloud.attributes) == names


def test_pickles_and_other_arrays_are_skipped_with_a_note(tmp_path):
    np.savez(tmp_path / "a.npz", points=POINTS, meta={"a": 1}, pose=np.eye(4))
    assert io.read(tmp_path / "a.npz").notes == (
        "Skipped arrays that are no attribute of the points: meta, pose.",
    )


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"source": POINTS, "target": POINTS}, "not clear which"),
        ({"points": np.array([{}, {}])}, "not clear which"),
        ({"x": LABEL, "y": LABEL, "z": LABEL[1:]}, "differ in length"),
        ({"points": np.broadcast_to(0.0, (3_000_000, 3))}, "would unpack to 72,"),
    ],
)
def test_what_is_unclear_or_a_trap_is_refused(tmp_path, arrays, message):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=f"a.npz.*{message}"):
        io.read(tmp_path / "a.npz")


def test_an_array_that_claims_more_than_it_holds_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("points.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
        )
    with pytest.raises(InputError, match=r"a\.npz"):
        io.read(tmp_path / "a.npz")


@pytest.mark.filterwarnings("error")
def test_a_header_from_python_2_is_read_without_a_warning(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(3))
    (tmp_path / "a.npy").write_bytes((tmp_path / "a.npy").read_bytes().replace(b"(3, 3)", b"(3L,3)"))
    assert len(io.read(tmp_path / "a.npy")) == 3


def test_a_header_that_claims_gigabytes_is_refused_unread(tmp_path):
    (tmp_path / "a.npy").write_bytes(b"\x93NUMPY\2\0\xff\xff\xff\xff{}")
    with pytest.raises(InputError, match="header is damaged"):
        io.read(tmp_path / "a.npy")
