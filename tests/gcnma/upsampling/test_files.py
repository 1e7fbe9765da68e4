import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gcnma import InputError, io, upsample_file
from tests.helpers import sphere


@pytest.fixture
def scan(tmp_path):
    points = np.vstack([sphere(400), sphere(2), [[np.nan] * 3]]) + 5e6
    io.write(tmp_path / "scan.ply", io.PointCloud(points, {"row": np.arange(403, dtype=np.uint16)}))
    return tmp_path / "scan.ply"


@pytest.mark.parametrize("name", ["dense.ply", "dense.xyz"])
def test_measured_points_stay_and_new_ones_carry_their_attributes(scan, name):
    report = upsample_file(scan, scan.with_name(name))
    before, after = io.read(scan), io.read(scan.with_name(name))
    assert (report.measured, report.invalid, report.added) == (402, 1, 1200)
    assert_array_equal(after.points[:402], before.points[:402])
    assert len(np.unique(after.points, axis=0)) == 1600
    sources = after.attributes["row"].astype(int)
    assert_array_equal(sources, [*range(402), *np.repeat(range(400), 3)])
    assert np.linalg.norm(after.points - before.points[sources], axis=1).max() < 0.3


def test_the_input_is_never_overwritten(scan):
    scan.with_name("link.ply").symlink_to(scan)
    for output in (scan, scan.with_name("link.ply")):
        with pytest.raises(InputError, match="it is the input"):
            upsample_file(scan, output)


@pytest.mark.parametrize(
    ("output", "preview"), [("a.las", None), ("scan.ply/a.ply", None), ("a.ply", "a.doc")]
)
def test_an_output_that_cannot_be_written_is_refused_before_any_is(scan, output, preview):
    with pytest.raises(InputError, match="Cannot write"):
        upsample_file(scan, scan.parent / output, preview=preview and scan.parent / preview)
    assert list(scan.parent.iterdir()) == [scan]
