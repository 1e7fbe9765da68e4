"""Data and checks that many tests share."""

import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tensorflow as tf
import trimesh
from numpy.testing import assert_allclose

from pointcore import io
from pointcore.geometry.clouds import farthest_points

ROOT = Path(__file__).parents[1]
TINY = {"channels": 12, "k": 4, "num_fems": 1, "num_heads": 2, "mask_width": 6}
DEPARTURES = {
    "mask": "nearest",
    "renormalize": True,
    "layer_norm": True,
    "local_offsets": True,
    "local_frames": True,
    "point_values": 2,
    "refinements": 1,
    "anchors": True,
}


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def sphere(count, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def even(points, count):
    return points[farthest_points(points, count)]


def padded(clouds, rows):
    """Returns one batch, with NaN where no result may look, and its lengths."""
    batch = [np.pad(cloud, [(0, rows - len(cloud)), (0, 0)], constant_values=np.nan) for cloud in clouds]
    return np.stack(batch), np.array([len(cloud) for cloud in clouds], np.int32)


def compiled(function, *arrays, jit=True):
    """Calls a function as a graph that knows only the last axis of each array."""
    specs = [
        tf.TensorSpec([None] * (a.ndim - 1) + [a.shape[-1] if a.ndim > 1 else None], a.dtype) for a in arrays
    ]
    return tf.function(function, input_signature=specs, jit_compile=jit, autograph=False)(*arrays)


def randomise(layer):
    """Moves every weight, so that a forgotten bias shows."""
    for number, weight in enumerate(layer.weights):
        weight.assign(weight + 0.05 * normal(*weight.shape, seed=number))


def assert_same_values_and_gradients(fast, literal, inputs, weights=(), jit=False, least=0.01):
    """Allows 1e-4 of each tensor's largest entry, or of `least` if that is more."""

    def with_gradients(function):
        tensors = [tf.constant(array) for array in inputs]
        with tf.GradientTape() as tape:
            tape.watch(tensors)
            output = function(*tensors)
            total = tf.reduce_sum(output * normal(*output.shape, seed=9))
        return [output, *map(tf.convert_to_tensor, tape.gradient(total, [*tensors, *weights]))]

    ours = (
        tf.function(with_gradients, jit_compile=True, autograph=False)(fast) if jit else with_gradients(fast)
    )
    for actual, expected in zip(ours, with_gradients(literal), strict=True):
        assert_allclose(actual, expected, rtol=0, atol=1e-4 * max(np.abs(expected).max(), least))


def write_patch_file(path, count=20, sizes=(16, 64)):
    """A file in the PU1K layout. Patch i lies on a sphere of radius 3 around (10 i, 0, 0)."""
    with h5py.File(path, "w") as file:
        for size in sizes:
            file[f"poisson_{size}"] = [3 * sphere(size, [i, size]) + (10 * i, 0, 0) for i in range(count)]
    return path


def write_test_folder(root):
    """Two balls in PU-GCN's layout."""
    (root / "original_meshes").mkdir(parents=True)
    for seed, name in enumerate("ab"):
        trimesh.creation.icosphere().export(root / "original_meshes" / f"{name}.off")
        for folder, count in (("input_300", 300), ("gt_1200", 1200)):
            io.write(root / "input_300" / folder / f"{name}.xyz", io.PointCloud(sphere(count, seed)))


def start_python(*arguments, cwd=None, **environment):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    for name in ("TF_CPP_MIN_LOG_LEVEL", "TF_ENABLE_ONEDNN_OPTS"):
        del environment[name]  # The commands must quieten TensorFlow themselves.
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=cwd, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def run_python(*arguments, **options):
    process = start_python(*arguments, **options)
    output, errors = process.communicate(timeout=300)
    return subprocess.CompletedProcess(arguments, process.returncode, output, errors)


def fails(command, capsys, *arguments):
    """Returns the one line that a refused command prints."""
    with pytest.raises(SystemExit) as caught:
        command.main(arguments)
    output, errors = capsys.readouterr()
    assert caught.value.code and not output and errors.count("\n") == 1
    return errors


def largest_tensor(function, *inputs):
    """Returns the most elements in any tensor of a compiled function, before XLA fuses any away."""
    program = function.experimental_get_compiler_ir(*inputs)(stage="hlo")
    return max(
        np.prod(np.array(shape.split(","), int)) for shape in re.findall(r"[fs]32\[([\d,]+)\]", program)
    )


STRETCHES = {"$ball$": [1, 1, 1], "rod": [1, 0.1, 0.1], "disc": [1, 1, 0.1]}


def boxes(*parts):
    """Returns points on boxes of (centre, size), with y up, and the number of each point's box."""
    meshes = [trimesh.creation.box(size).apply_translation(centre) for centre, size in parts]
    points, faces = trimesh.sample.sample_surface(trimesh.util.concatenate(meshes), 4000, seed=0)
    return points, faces // 12


def write_shapes(root, names):
    for name in names:
        for number in range(10):
            points = sphere(60, number) * STRETCHES[name]
            cloud = io.PointCloud(points, {"label": 5 * (points[:, 0] > 0).astype(np.uint8)})
            io.write(root / name / ("test" if number > 7 else "train") / f"{number}.ply", cloud)
    return root


def town(side=60, density=4, seed=0):
    """Returns a classified airborne scan of a hillside, with a house and a tree in each 30 m square."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, side, (2, int(density * side**2)))
    u, v = x % 30, y % 30
    z, codes = 0.05 * x + rng.normal(0, 0.02, len(x)), np.full(len(x), 2, np.uint8)
    on_roof = (abs(u - 9) < 6) & (abs(v - 9) < 4.5)
    z[on_roof], codes[on_roof] = (0.05 * (x - u + 9) + 8 - 0.6 * abs(v - 9))[on_roof], 6
    crown = 25 - (u - 21) ** 2 - (v - 22) ** 2
    in_tree = (crown > 0) & (rng.random(len(x)) < 0.75)
    z[in_tree] += 7 + np.sqrt(crown[in_tree]) * (1 - 2 * rng.random(in_tree.sum()) ** 2)
    codes[in_tree] = 5
    return io.PointCloud(
        np.column_stack([x, y, z]).round(2) + [650_000, 6_860_000, 100], {"classification": codes}
    )
