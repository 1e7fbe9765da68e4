"""What a scene segmenter reads, against plain definitions."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from pcgat import InputError
from pcgat.layers import AGConv
from pcgat.models.pyramid import Pyramid, hilbert_order
from pcgat.models.scene_stages import OffsetAGConv
from pcgat.scenes.voxels import mirrored, voxelise
from pointcore.export.arrays import GRAPH
from pointcore.ops.neighbours import knn
from tests.helpers import normal, town


def test_a_voxel_holds_its_points_centroid_count_spread_roughness_and_mean_attribute():
    cloud = np.random.default_rng(0).uniform(-2, 1, (3000, 4)) + [7e6, 0, 0, 0]
    table, owners = voxelise(list(cloud.T))
    assert (
        len(table) == 27 and len(np.unique(np.column_stack([np.floor(cloud[:, :3]), owners]), axis=0)) == 27
    )
    for number, row in enumerate(table):
        own = cloud[owners == number]
        centred = own - own.mean(axis=0)
        roughness = (np.linalg.lstsq(centred[:, :2], centred[:, 2])[1][0] / len(own)) ** 0.5
        assert_allclose(row[[0, 1, 2, 8]], own.mean(axis=0), rtol=1e-12)
        assert_allclose(row[3:6], [np.log(len(own)), own[:, 2].std(), roughness], rtol=1e-3)


def test_the_top_hat_is_nothing_on_a_slope_and_a_wide_roofs_height():
    x, y = np.mgrid[0.5:480:4, 0.5:480:4].reshape(2, -1)
    on_roof = (abs(x - 240) < 48) & (abs(y - 240) < 48)
    slope, hall = (voxelise([x, y, z]) for z in (0.7 * x - 0.2 * y, 9.0 * on_roof))
    is_inside = np.maximum(abs(x - 240), abs(y - 240)) < 170
    assert_allclose(slope.table[slope.owners, 6:][is_inside], 0, atol=1e-9)
    is_middle = np.hypot(x - 240, y - 240) < 10
    assert_allclose(hall.table[hall.owners, 6:][is_middle], np.tile([0, 9], (is_middle.sum(), 1)))


def test_a_graph_makes_the_same_voxels():
    columns = list(town(density=2).points.T)
    (table, owners), (served, served_owners) = (
        voxelise(columns),
        voxelise(list(map(tf.constant, columns)), GRAPH),
    )
    assert_array_equal(served_owners, owners)
    assert_allclose(mirrored(served, 30_000, GRAPH), mirrored(table, 30_000), atol=1e-6)


def test_mirror_images_go_on_from_the_border_without_a_step_or_a_repeat():
    x, y = np.mgrid[0.5:6, 0.5:4].reshape(2, -1)
    table = mirrored(np.column_stack([x, y, x + y]), 200)
    assert_array_equal(table[:24, 2], x + y)
    gaps, nearest = KDTree(table[:, :2]).query(table[:, :2], [2, 3])
    assert (
        len(table) == 200 and gaps.min() == 1 and abs(table[nearest, 2] - table[:, 2:])[gaps == 1].max() == 1
    )


def test_a_scan_too_wide_to_number_its_voxels_is_refused():
    with pytest.raises(InputError, match="too wide"):
        voxelise(list(np.array([[0, 0, 0], [1e9, 1e9, 1e9]]).T))


def test_the_curve_steps_to_a_neighbour_each_time_and_a_level_keeps_the_lowest():
    rng = np.random.default_rng(0)
    grid = rng.permutation([(x, y, rng.random()) for x in range(32) for y in range(32)]).astype(np.float32)
    ordered = grid[hilbert_order(tf.constant(grid[None]))[0]]
    assert_array_equal(abs(np.diff(ordered[:, :2], axis=0)).sum(axis=1), 1)
    levels = Pyramid(tf.constant(ordered[None]), 4).places
    assert_array_equal(levels[3][0, :, 2], ordered[:, 2].reshape(16, 64).min(axis=1))


def test_the_graph_layer_is_agconv_with_no_weight_on_a_points_own_place():
    features = normal(2, 30, 7)
    neighbours, ours, plain = knn(features, 5), OffsetAGConv(6), AGConv(6)
    answer = ours(features, neighbours)
    plain(features, neighbours)
    kernel, *others = ours.get_weights()
    kernel[4:7] = 0
    plain.set_weights([kernel, *others])
    assert_allclose(answer, plain(features, neighbours), atol=1e-5)
    assert_allclose(answer, ours(features + np.float32([0, 0, 0, 0, 9, -5, 3]), neighbours), atol=1e-4)
