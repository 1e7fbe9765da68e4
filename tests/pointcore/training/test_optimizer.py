import pytest

from pointcore.training.optimizer import Schedule


def test_warm_up_then_constant():
    assert [float(Schedule(2.0, 3, None)(step)) for step in (0, 1, 3, 500)] == [0.5, 1, 2, 2]


def test_cosine_ends_at_zero():
    assert [float(Schedule(2.0, 0, 10)(step)) for step in (0, 5, 10, 11)] == pytest.approx(
        [2, 1, 0, 0], abs=1e-6
    )
