import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointcore import io
from pointcore.io.blending import blend


@pytest.mark.parametrize(("name", "flag"), [("green", "isColorInvalid"), ("intensity", "isIntensityInvalid")])
def test_a_value_that_e57_flags_as_invalid_is_not_averaged(name, flag):
    source = io.PointCloud(np.eye(4, 3), {name: np.uint8([0, 0, 100, 200]), flag: np.uint8([1, 1, 0, 0])})
    rows = np.array([[0, 1], [0, 2], [2, 3]])
    new = blend(source, np.zeros((3, 3)), rows, np.tile([0.75, 0.25], (3, 1)))
    assert_array_equal(new.attributes[name], [0, 100, 125])
    assert_array_equal(new.attributes[flag], [1, 0, 0])
