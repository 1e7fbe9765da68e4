"""Each fast layer against the paper's literal form, in values and gradients."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

from gcnma import InputError, layers, ops
from tests.helpers import assert_same_values_and_gradients, normal, randomise
from tests.reference import gcnma as literal

FEATURES = normal(2, 30, 14)
POINTS = tf.constant(normal(2, 30, 3))
NEIGHBOURS = ops.knn(POINTS, 8)
FRAMES = literal.local_frames(POINTS, NEIGHBOURS)


def check(layer, reference, *arguments, call=None):
    call = call or (lambda x: layer(x, *arguments))
    call(tf.constant(FEATURES))
    randomise(layer)
    assert_same_values_and_gradients(call, lambda x: reference(layer, x), [FEATURES], layer.trainable_weights)


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "tanh", None])
def test_graph_conv(activation):
    function = getattr(tf.nn, activation) if activation else tf.identity
    layer = layers.GraphConv(9, activation)
    check(layer, lambda layer, x: literal.graph_conv(layer, x, NEIGHBOURS, function), NEIGHBOURS)


def test_graph_conv_refuses_an_activation_that_would_break_the_fast_form():
    with pytest.raises(InputError, match="gelu"):
        layers.GraphConv(4, "gelu")


def test_graph_conv_refuses_another_clouds_neighbours():
    with pytest.raises(ValueError, match="`neighbours` must be"):
        layers.GraphConv(4)(FEATURES, NEIGHBOURS[:, :20])


def test_dilated_graph_conv():
    layer = layers.DilatedGraphConv(9, dilation=2, k=3)
    check(layer, lambda layer, x: literal.dilated_graph_conv(layer, x, NEIGHBOURS, 3), NEIGHBOURS)
    with pytest.raises(ValueError, match=r"KNN\(6\)"):
        layer(FEATURES, NEIGHBOURS[..., :4])


def test_channel_attention():
    check(layers.ChannelAttention(), literal.channel_attention)


@pytest.mark.parametrize("renormalize", [False, True])
@pytest.mark.parametrize("width", [1, 4, 64, None])
def test_attention(width, renormalize):
    layer = layers.MaskedMultiHeadAttention(3, mask_width=width, renormalize=renormalize)
    check(
        layer, lambda layer, x: literal.attention(layer, x, literal.band(30, 30 if width is None else width))
    )


def test_attention_weights_are_masked_after_the_softmax():
    _, weights = layers.MaskedMultiHeadAttention(2, mask_width=2)(np.ones((1, 10, 4)), return_weights=True)
    assert_allclose(weights[0, 1], literal.band(10, 2) / 10, atol=1e-6)


@pytest.mark.parametrize("channel_attention", [False, True])
def test_dgcb(channel_attention):
    layer = layers.DGCB(channel_attention=channel_attention)
    check(layer, lambda layer, x: literal.dgcb(layer, x, NEIGHBOURS, 4), NEIGHBOURS)


def test_fem():
    layer = layers.FEM(mask_width=5)
    check(layer, lambda layer, x: literal.fem(layer, x, NEIGHBOURS, 4, literal.band(30, 5)), NEIGHBOURS)


def test_adaptive_fusion():
    layer = layers.AdaptiveFusion()
    check(layer, lambda layer, x: literal.adaptive_fusion(layer, [x, x**2]), call=lambda x: layer([x, x**2]))
    _, weights = layer([FEATURES, FEATURES], return_weights=True)
    assert_allclose(np.sum(weights, axis=1), [1, 1], rtol=1e-6)


def test_channel_attention_returns_its_scales():
    scaled, weights = layers.ChannelAttention()(FEATURES, return_weights=True)
    assert_array_equal(scaled, FEATURES * weights[:, None])


def test_node_shuffle():
    check(layers.NodeShuffle(3), lambda layer, x: literal.node_shuffle(layer, x, NEIGHBOURS), NEIGHBOURS)


def test_coordinate_reconstructor():
    check(layers.CoordinateReconstructor(), literal.coordinate_reconstructor)


def test_offset_conv():
    layer = layers.OffsetConv(9, 5)

    def edges(x):
        return tf.reshape(x, (2, 30, 2, 7))

    check(layer, lambda layer, x: literal.offset_conv(layer, edges(x)), call=lambda x: layer(edges(x)))


@pytest.mark.parametrize("listed", [False, True])
def test_point_attention(listed):
    layer = layers.PointAttention(3, num_heads=2, mask_width=4)
    mask = tf.reduce_sum(tf.one_hot(NEIGHBOURS[..., :5], 30), 2) if listed else literal.band(30, 4)
    check(
        layer,
        lambda layer, x: literal.point_attention(layer, x, POINTS, FRAMES, mask),
        call=lambda x: layer(x, NEIGHBOURS, points=POINTS, nearest=NEIGHBOURS[..., :5] if listed else None),
    )


def test_a_fem_with_point_values_needs_nothing_more():
    layer = layers.FEM(point_values=2)
    assert_array_equal(layer(FEATURES, NEIGHBOURS), layer(FEATURES, NEIGHBOURS, points=FEATURES[..., :3]))
    with pytest.raises(ValueError, match="need `point_values`"):
        layers.FEM()(FEATURES, NEIGHBOURS, points=POINTS)


def test_refinement():
    layer = layers.Refinement()

    def joined(function, x):
        children = tf.reshape(x, (2, 30, 2, 7))
        return tf.concat(function(children, children[..., 4:], NEIGHBOURS, POINTS), -1)

    check(
        layer,
        lambda layer, x: joined(lambda *inputs: literal.refinement(layer, *inputs, FRAMES), x),
        call=lambda x: joined(layer, x),
    )
