import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

from gcnma import InputError
from gcnma.ops import farthest_point_sample, knn
from pointcore.ops import search
from pointcore.ops.neighbours import gather, neighbour_max
from tests.helpers import assert_same_values_and_gradients, compiled, normal, padded
from tests.reference import ops as literal


@pytest.fixture(params=["one block", "many blocks", "tree", "graph", "xla"])
def run(request, monkeypatch):
    """Calls a function by each route that a search can take."""
    if request.param != "one block":
        monkeypatch.setattr(search, "BLOCK_PAIRS", 1000)
    if request.param == "tree":
        monkeypatch.setattr(search, "TREE_PAIRS", 0)
    if request.param in ("graph", "xla"):
        return lambda function, *arrays: compiled(function, *arrays, jit=request.param == "xla")
    return lambda function, *arrays: function(*arrays)


@pytest.mark.parametrize("channels", [3, 24])
def test_matches_the_whole_matrix_far_from_the_origin(run, channels):
    points = normal(2, 67, channels) + 1000
    found = run(lambda points: knn(points, 7), points)
    assert found.dtype == tf.int32
    assert_array_equal(found, literal.knn(points, 7))


@pytest.mark.parametrize("k", [1, 5])
def test_queries(run, k):
    points, queries = normal(2, 67, 3), normal(2, 31, 3)
    expected = np.argsort(literal.squared_distances(queries, points))[..., :k]
    assert_array_equal(run(lambda points, queries: knn(points, k, queries), points, queries), expected)


@pytest.mark.parametrize("channels", [3, 24])
def test_padding_is_never_a_neighbour(run, channels):
    clouds = [normal(40, channels), normal(3, channels)]
    found = run(lambda points, lengths: knn(points, 5, lengths=lengths), *padded(clouds, 50)).numpy()
    assert_array_equal(found[0, :40], literal.knn(clouds[0][None], 5)[0])
    assert_array_equal(found[1, :3, :3], literal.knn(clouds[1][None], 3)[0])
    assert_array_equal(found[1, :3, 3:], [[0, 0], [1, 1], [2, 2]])
    assert (found.max(axis=(1, 2)) < [40, 3]).all()


def test_a_point_is_its_own_first_neighbour_among_its_copies(run):
    found = run(lambda points: knn(points, 4), np.ones((1, 9, 3), np.float32)).numpy()[0]
    assert_array_equal(found[:, 0], range(9))
    assert all(len(set(row)) == 4 for row in found)


def test_dilation_takes_every_nth():
    points = normal(2, 40, 3)
    assert_array_equal(knn(points, 5, dilation=3), literal.knn(points, 15)[..., ::3])


def test_float64_keeps_neighbours_in_map_coordinates():
    points = normal(1, 50, 3).astype(np.float64)
    assert_array_equal(knn(points * 1e-2 + 5e6, 6), knn(points, 6))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": normal(9, 3)}, "`points` must have shape"),
        ({"points": normal(1, 0, 3)}, "holds no points"),
        ({"k": 10}, "too few for 10"),
        ({"k": 0}, "`k`"),
        ({"queries": normal(1, 4, 2)}, "`queries` must have shape"),
        ({"queries": normal(2, 4, 3)}, "`queries` holds 2"),
        ({"lengths": [10]}, "between 1 and 9"),
        ({"lengths": [3, 3]}, "one count per cloud"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        knn(**{"points": normal(1, 9, 3), "k": 2, **arguments})


@pytest.mark.parametrize("jit", [False, True])
def test_neighbour_max_matches_gathering(jit):
    neighbours = knn(normal(2, 30, 3), 5)
    assert_same_values_and_gradients(
        lambda x: neighbour_max(x, neighbours),
        lambda x: tf.reduce_max(gather(x, neighbours), axis=2),
        [normal(2, 30, 7)],
        jit=jit,
    )


def test_neighbour_max_counts_a_tie_once():
    values = tf.ones((1, 6, 2))
    with tf.GradientTape() as tape:
        tape.watch(values)
        pooled = neighbour_max(values, knn(normal(1, 6, 3), 3))
    assert_allclose(tf.reduce_sum(tape.gradient(pooled, values)), 12)


@pytest.mark.parametrize("batch", [2, 200], ids=["one block", "many blocks"])
@pytest.mark.parametrize("channels", [3, 24])
def test_xla_selects_neighbours_without_sorting_whole_rows(batch, channels):
    function = tf.function(lambda points: knn(points, 8)[..., :4], jit_compile=True, autograph=False)
    with tf.device("CPU"):
        program = function.experimental_get_compiler_ir(tf.zeros((batch, 256, channels)))(
            stage="optimized_hlo"
        )
    assert ("TopK" in program) == (channels == 24) and " sort(" not in program


@pytest.mark.parametrize(("count", "k"), [(5, 5), (33, 1), (257, 24), (300, 299), (2100, 3)])
@pytest.mark.parametrize("gridded", [False, True], ids=["random", "gridded"])
def test_selection_by_minima_is_exact_whatever_the_groups_and_ties(count, k, gridded):
    points = normal(2, count, 3)
    points = np.round(2 * points) if gridded else points
    squares = literal.squared_distances(points[:, :50], points).numpy()
    found = compiled(lambda points: knn(points, k, points[:, :50]), points, jit=True).numpy()
    assert_allclose(np.take_along_axis(squares, found, 2), np.sort(squares)[..., :k], rtol=1e-6)
    assert (np.diff(np.sort(found), axis=2) > 0).all()


@pytest.mark.parametrize("channels", [3, 32])
@pytest.mark.parametrize("broken", [np.nan, np.inf])
def test_a_row_that_is_not_finite_is_nobodys_neighbour(run, channels, broken):
    points = normal(1, 40, channels)
    expected = literal.knn(points[:, 1:], 5) + 1
    points[0, 0, 1] = broken
    assert_array_equal(run(lambda cloud: knn(cloud, 5), points)[:, 1:], expected)


@pytest.mark.parametrize("op", [knn, farthest_point_sample])
def test_an_impossible_length_in_a_graph_gives_no_index(op):
    points, lengths = normal(2, 20, 3), np.int32([21, 20])
    found = compiled(lambda cloud, counts: op(cloud, 4, lengths=counts), points, lengths).numpy()
    assert (found[0] == -1).all() and (found[1] == op(points, 4)[1].numpy()).all()
    with pytest.raises(tf.errors.InvalidArgumentError, match="`lengths` must be between"):
        compiled(lambda cloud, counts: op(cloud, 4, lengths=counts), points, lengths, jit=False)
