import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gcnma import InputError
from gcnma.ops import farthest_point_sample
from pointcore.geometry.clouds import farthest_points
from tests.helpers import compiled, normal, padded


def one_at_a_time(points, count):
    chosen = [0]
    while len(chosen) < count:
        chosen.append(np.linalg.norm(points[:, None] - points[chosen], axis=-1).min(axis=1).argmax())
    return chosen


@pytest.mark.parametrize("jit", [False, True])
def test_padded_batch(jit):
    clouds = [normal(40, 3), normal(25, 3)]
    found = compiled(lambda x, n: farthest_point_sample(x, 12, lengths=n), *padded(clouds, 40), jit=jit)
    assert_array_equal(found, [one_at_a_time(cloud, 12) for cloud in clouds])


def test_copies_are_chosen_before_any_row_repeats():
    assert_array_equal(farthest_point_sample(np.ones((1, 5, 3)), 5), [range(5)])


def test_too_many():
    with pytest.raises(InputError, match="6 of the 5"):
        farthest_point_sample(normal(1, 5, 3), 6)


@pytest.mark.parametrize(("total", "count"), [(1, 1), (2, 2), (60, 60), (900, 150)])
def test_the_whole_cloud_form_chooses_the_same_points(total, count):
    points = normal(total, 3).astype(np.float64) ** 3
    assert_array_equal(farthest_points(points, count), one_at_a_time(points, count))
