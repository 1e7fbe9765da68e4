"""What every layer must do as a Keras layer."""

import doctest
import json

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import gcnma
import pcgat
from pointcore.backend import keras
from tests.helpers import compiled, normal, padded, randomise

LAYERS = {
    name: getattr(package, name) for package in (gcnma.layers, pcgat.layers) for name in package.__all__
} | {"Backbone": pcgat.Backbone}


def plain(layer, x, neighbours, **options):
    return layer(x, **options)


def graph(layer, x, neighbours, **options):
    return layer(x, neighbours, **options)


def several(layer, x, neighbours, **options):
    return layer([x, x * x], **options)


def three(x, start):
    return x[:, :, start : start + 3] if len(x.shape) == 3 else x


def placed(layer, x, neighbours, **options):
    return layer(x, neighbours, points=three(x, 3), **options)


def sampled(layer, x, neighbours, **options):
    return layer(three(x, 0), x, **options)[1]


def interpolated(layer, x, neighbours, **options):
    return layer(x, three(x, 0), three(x, 3), **options)


def refined(layer, x, neighbours):
    children = keras.layers.Reshape((-1, 4, 3))(x) if len(x.shape) == 3 else x
    return layer(children, children, neighbours, three(x, 0))[1]


def edges(layer, x, neighbours):
    return layer(keras.layers.Reshape((-1, 4, 3))(x))


# Name: arguments, how to call it, the output's shape for (2, 20, 12), and whether it takes `lengths`.
CASES = {
    "KNN": ({"k": 3, "dilation": 2}, plain, (2, 20, 3), True),
    "GraphConv": ({"units": 5, "activation": "elu"}, graph, (2, 20, 5), False),
    "DilatedGraphConv": ({"units": 5, "dilation": 3, "k": 2}, graph, (2, 20, 5), False),
    "OffsetConv": ({"units": 5, "hidden_units": 7}, edges, (2, 20, 5), False),
    "ChannelAttention": ({"reduction": 2}, plain, (2, 20, 12), True),
    "MaskedMultiHeadAttention": ({"num_heads": 2, "mask_width": 3}, plain, (2, 20, 12), True),
    "DGCB": ({"k": 2, "dilations": [1, 3]}, graph, (2, 20, 12), True),
    "FEM": ({"mask_width": 3, "renormalize": True, "layer_norm": True}, graph, (2, 20, 12), True),
    "AdaptiveFusion": ({"hidden_units": 7}, several, (2, 20, 12), True),
    "NodeShuffle": ({"ratio": 3}, graph, (2, 60, 12), False),
    "CoordinateReconstructor": ({"hidden_units": 7}, plain, (2, 20, 3), False),
    "PointAttention": ({"point_values": 2, "num_heads": 2, "mask_width": 3}, placed, (2, 20, 12), True),
    "Refinement": ({}, refined, (2, 20, 4, 3), False),
    "FarthestPointSampling": ({"count": 7}, sampled, (2, 7, 12), True),
    "FeatureInterpolation": ({"k": 2}, interpolated, (2, 20, 12), True),
    "RadiusSearch": ({"radius": 4.0, "k": 5}, plain, (2, 20, 5), True),
    "Backbone": (
        {"convolution_units": [4, 6], "fusion_units": [3], "last_fusion_units": 5, "k": 4},
        plain,
        (2, 20, 10),
        True,
    ),
    "AGConv": ({"units": 5}, graph, (2, 20, 5), True),
    "GAFM": ({"units": 5}, graph, (2, 20, 17), True),
    "EFFM": ({"units": 5}, several, (2, 20, 10), True),
}
every_layer = pytest.mark.parametrize("name", LAYERS)


def functional(name, **options):
    arguments, call = CASES[name][:2]
    features = keras.Input((None, 12))
    layer = LAYERS[name](**arguments, **options)
    model = keras.Model(features, call(layer, features, gcnma.layers.KNN(6)(features)))
    randomise(model)
    return model, layer


@every_layer
def test_unknown_sizes_xla_and_a_keras_file(name, tmp_path):
    model, _ = functional(name)
    features = normal(2, 20, 12)
    expected = model(features)
    assert expected.shape == CASES[name][2]
    assert model.output_shape[-1] == expected.shape[-1]
    assert_allclose(compiled(lambda x: model(x), features), expected, atol=1e-5)
    model.save(tmp_path / "model.keras")
    assert_allclose(keras.models.load_model(tmp_path / "model.keras")(features), expected, atol=1e-6)


@every_layer
def test_config(name):
    config = json.loads(json.dumps(functional(name)[1].get_config()))
    assert config.items() >= CASES[name][0].items()
    assert LAYERS[name].from_config(config).get_config() == config


@every_layer
@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision(name, policy):
    (full, _), (mixed, _) = functional(name), functional(name, dtype=policy)
    mixed.set_weights(full.get_weights())
    features = normal(2, 20, 12)
    with tf.GradientTape() as tape:
        output = mixed(features)
    kept = {"KNN": "int32", "RadiusSearch": "int32"}
    kept |= dict.fromkeys(["CoordinateReconstructor", "Refinement", "FarthestPointSampling"], "float32")
    assert output.dtype.name == kept.get(name, policy.removeprefix("mixed_"))
    assert_allclose(tf.cast(output, tf.float32), full(features), atol=0.15)
    if mixed.trainable_weights:
        assert all(np.isfinite(each).all() for each in tape.gradient(output, mixed.trainable_weights))


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[3]])
def test_padding_changes_nothing(name):
    layer, call = functional(name)[1], CASES[name][1]
    cloud = normal(14, 12)
    batch, lengths = map(tf.constant, padded([cloud], 20))
    together = call(layer, batch, gcnma.ops.knn(batch, 6, lengths=lengths), lengths=lengths)
    alone = call(layer, tf.constant(cloud[None]), gcnma.ops.knn(cloud[None], 6))
    assert_allclose(together[:, :14], alone, atol=1e-5)


@every_layer
def test_a_wrong_rank_is_refused_by_name(name):
    arguments, call = CASES[name][:2]
    layer = LAYERS[name](**arguments)
    with pytest.raises(ValueError, match=r"`(points|features|offsets)` must have shape"):
        (plain if call is edges else call)(layer, tf.zeros((20, 12)), tf.zeros((20, 6), tf.int32))


@pytest.mark.parametrize("cls", [gcnma.GCNMA, pcgat.Classifier, pcgat.PartSegmenter, *LAYERS.values()])
def test_the_docstring_example_runs(cls):
    names = {"tf": tf, "KNN": gcnma.layers.KNN, cls.__name__: cls}
    example = doctest.DocTestParser().get_doctest(cls.__doc__, names, cls.__name__, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted and not result.failed
