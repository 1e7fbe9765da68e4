"""Each layer with its gradient, beside the literal equations with the same weights. Both are under XLA."""

import argparse
from collections.abc import Callable
from typing import Any

import tensorflow as tf

import gcnma
import pcgat
from benchmarks.calls import as_graph, clouds, with_gradient
from benchmarks.machine import TRAINING_PRODUCTS, product_flop
from benchmarks.timing import compare
from tests.reference import gcnma as gcnma_equations
from tests.reference import ops as literal_ops
from tests.reference import pcgat as pcgat_equations

CHANNELS, K = 96, 20


def run(options: argparse.Namespace) -> None:
    _layers(2, 200)
    _layers(4, 1200)
    model, sparse, dense = gcnma.GCNMA(), clouds(4, 256), clouds(4, 1024)
    forms = {
        "ours": lambda x: gcnma.ops.chamfer_distance(model(x), dense),
        "literal": lambda x: literal_ops.chamfer(gcnma_equations.network(model, x), dense),
    }
    _race("GCNMA() and Chamfer, 4 × 256", model, forms, sparse)


def _layers(batch: int, count: int) -> None:
    points, features = clouds(batch, count), tf.random.normal((batch, count, CHANNELS))
    wide = gcnma.ops.knn(points, 2 * K)
    near, band = wide[..., :K], gcnma_equations.band(count, 64)
    of_gcnma, of_pcgat = gcnma.layers, pcgat.layers
    # The layer, its other inputs, and the literal form where that is not what the layer does anyway.
    cases: list[tuple[Any, tuple, Any]] = [
        (of_gcnma.GraphConv(128), (near,), gcnma_equations.graph_conv),
        (of_gcnma.DilatedGraphConv(64), (wide,), lambda *a: gcnma_equations.dilated_graph_conv(*a, K)),
        (of_gcnma.DGCB(), (wide,), lambda *a: gcnma_equations.dgcb(*a, K)),
        (of_gcnma.FEM(), (wide,), lambda *a: gcnma_equations.fem(*a, K, band)),
        (of_gcnma.NodeShuffle(), (near,), gcnma_equations.node_shuffle),
        (of_pcgat.AGConv(128), (near,), lambda *a: pcgat_equations.agconv(*a, training=False)),
        (of_pcgat.GAFM(), (near, points), lambda *a: pcgat_equations.gafm(*a, training=False)),
        (of_gcnma.MaskedMultiHeadAttention(), (), None),
        (of_gcnma.ChannelAttention(), (), None),
        (of_gcnma.CoordinateReconstructor(), (), None),
    ]
    size = f"{batch} × {count} × {CHANNELS}"
    for layer, others, literal in cases:
        forms = {"ours": layer.__call__} | ({"literal": _bound(literal, layer)} if literal else {})
        _race(f"{type(layer).__name__}, {size}", layer, forms, features, *others)
    for layer in (of_gcnma.AdaptiveFusion(), of_pcgat.EFFM(128)):
        _race(f"{type(layer).__name__}, {size}", layer, {"ours": lambda x, f=layer: f([x, -x])}, features)
    offsets, layer = tf.random.normal((batch, count, K, 3)), of_gcnma.OffsetConv(CHANNELS)
    _race(f"OffsetConv, {size}", layer, {"ours": layer.__call__}, offsets)


def _bound(literal: Callable[..., tf.Tensor], layer: Any) -> Callable[..., tf.Tensor]:
    return lambda *inputs: literal(layer, *inputs)


def _race(title: str, layer: Any, forms: dict[str, Any], *inputs: tf.Tensor) -> None:
    flop = TRAINING_PRODUCTS * product_flop(lambda: forms["ours"](*inputs))
    weights = layer.trainable_weights
    compare(title, {name: as_graph(with_gradient(f, weights), *inputs) for name, f in forms.items()}, flop)
