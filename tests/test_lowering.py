"""Every op, layer and training step is one XLA program that a GPU could run, with no call to the host."""

import re

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.kernels import get_registered_kernels_for_op

import gcnma
import pcgat
from pcgat.scenes.objective import PartialCrossEntropy
from pointcore.ops import xla
from pointcore.training.optimizer import Muon
from tests.helpers import DEPARTURES, TINY, normal
from tests.test_layer_contract import LAYERS, functional

pytestmark = pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="no GPU kernels in this build")

# XLA itself provides this on every device.
PORTABLE_CALLS = {"TopK"}
CPU, GPU = "XLA_CPU_JIT", "XLA_GPU_JIT"
POINTS, LENGTHS = normal(2, 24, 3), np.int32([24, 20])
OPS = {
    "knn": lambda a: gcnma.ops.knn(a, 4, lengths=LENGTHS),
    "radius_search": lambda a: gcnma.ops.radius_search(a, 1.0, 4, lengths=LENGTHS),
    "farthest_point_sample": lambda a: gcnma.ops.farthest_point_sample(a, 4),
    "estimate_normals": gcnma.ops.estimate_normals,
    "chamfer_distance": lambda a: gcnma.ops.chamfer_distance(a, -a, LENGTHS),
    "hausdorff_distance": lambda a: gcnma.ops.hausdorff_distance(a, -a),
    "f_score": lambda a: gcnma.ops.f_score(a, -a, 0.5),
    "normal_consistency": lambda a: gcnma.ops.normal_consistency(a, -a),
}
STEPS = {
    "paper": lambda: (gcnma.GCNMA(**TINY), gcnma.losses.Chamfer(), POINTS),
    "departures": lambda: (gcnma.GCNMA(**TINY | DEPARTURES), gcnma.losses.SurfaceChamfer(), POINTS),
    "classifier": lambda: (pcgat.Classifier(2, k=4, channels=3), pcgat.losses.CrossEntropy(), np.arange(2)),
    "segmenter": lambda: (
        pcgat.PartSegmenter(2, k=4, channels=3, align=True),
        pcgat.losses.CrossEntropy(),
        np.zeros((2, 24), int),
    ),
}


@pytest.fixture(autouse=True)
def as_for_a_gpu(monkeypatch):
    monkeypatch.setattr(xla, "has_gpu", lambda: True)


def obstacles(function, *arrays):
    """Returns the calls that leave XLA, and the ops that it cannot compile for a GPU."""
    graph = tf.function(function, jit_compile=True, autograph=False)
    inputs = [tf.constant(array) for array in arrays]
    program = graph.experimental_get_compiler_ir(*inputs)(stage="hlo")
    calls = set(re.findall(r'custom_call_target="([^"]+)"', program)) - PORTABLE_CALLS
    calls |= set(re.findall(r" (send|recv|infeed|outfeed)\(", program))
    definition = graph.get_concrete_function(*inputs).graph.as_graph_def()
    nodes = [*definition.node, *(node for inner in definition.library.function for node in inner.node_def)]
    return calls | {op for op in {node.op for node in nodes} if devices(op) & {CPU, GPU} == {CPU}}


def devices(op):
    return {kernel.device_type for kernel in get_registered_kernels_for_op(op).kernel}


def and_gradient(function, weights=()):
    def both(inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            output = function(inputs)
        slopes = tape.gradient(output, [inputs, *weights]) if output.dtype.is_floating else []
        return [output, *(tf.convert_to_tensor(slope) for slope in slopes if slope is not None)]

    return both


@pytest.mark.parametrize("name", gcnma.ops.__all__)
def test_an_op(name):
    assert not obstacles(and_gradient(OPS[name]), POINTS)


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer(name):
    model = functional(name)[0]
    assert not obstacles(and_gradient(model, model.trainable_weights), normal(2, 20, 12))


@pytest.mark.parametrize("name", STEPS)
def test_a_training_step(name):
    model, loss, truth = STEPS[name]()
    model.compile(Muon() if name == "departures" else "adam", loss)
    model.optimizer.build(model.trainable_weights)
    assert not obstacles(lambda *batch: model.train_step(batch), POINTS, truth)


def test_a_training_step_on_scenes():
    model = pcgat.SceneSegmenter(2, block_size=256, channels=2, k=3)
    model.compile("adam", PartialCrossEntropy())
    model.optimizer.build(model.trainable_weights)
    inputs, truth = model.example_input(), np.ones((1, 256, 2), np.uint8)
    assert not obstacles(
        lambda *arrays: model.train_step((dict(zip(inputs, arrays, strict=True)), tf.constant(truth))),
        *inputs.values(),
    )


def test_the_check_sees_a_call_to_the_host():
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match="PyFunc"):
        obstacles(lambda a: tf.numpy_function(np.sin, [a], tf.float32), POINTS)
    assert {CPU, GPU} <= devices("MatMul")
    assert obstacles(lambda a: tf.linalg.eigh(a[:, :3])[0], POINTS) == {"Eigh"}
