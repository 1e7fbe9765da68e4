"""Neighbour search, distances and sampling."""

import argparse
import functools

import fpsample
import numpy as np
import tensorflow as tf
from scipy.spatial import KDTree

from benchmarks.calls import as_graph, clouds, with_gradient
from benchmarks.peers import dgcnn, distances
from benchmarks.timing import compare
from gcnma import ops

K = 20


def run(options: argparse.Namespace) -> None:
    for batch, count in ((4, 900), (32, 1100)):
        points = clouds(batch, count)
        ours, theirs = functools.partial(ops.knn, k=K), functools.partial(dgcnn.knn, k=K)
        rivals = {
            "ours": as_graph(ours, points),
            "product and top_k": as_graph(theirs, points, xla=False),
            "product and top_k, XLA": as_graph(theirs, points),
            "ours, no XLA": as_graph(ours, points, xla=False),
        }
        compare(f"knn, {batch} × {count}, k = {K}", rivals)
    _eager_search(clouds(1, 100_000), clouds(1, 100_000, 1))
    _sampling(clouds(8, 3000))
    for batch, count in ((64, 256), (12, 1500), (1, 8192)):
        a, b = clouds(batch, count), clouds(batch, count, 1)
        chamfer = with_gradient(ops.chamfer_distance)
        rivals = {"ours": as_graph(chamfer, a, b), **distances.rivals(a, b, hausdorff=False)}
        rivals["ours, no XLA"] = as_graph(chamfer, a, b, xla=False)
        compare(f"Chamfer and its gradient, {batch} × {count}", rivals)
        rivals = {"ours": as_graph(ops.hausdorff_distance, a, b), **distances.rivals(a, b, hausdorff=True)}
        compare(f"Hausdorff, {batch} × {count}", rivals)


def _eager_search(a: tf.Tensor, b: tf.Tensor) -> None:
    first, second = a[0].numpy(), b[0].numpy()

    def search(points: np.ndarray, queries: np.ndarray, k: int = 1) -> np.ndarray:
        return KDTree(points).query(queries, k, workers=-1)[0]

    rivals = {"ours": lambda: ops.knn(a, K).numpy(), "SciPy": lambda: search(first, first, K)}
    compare(f"knn, eager, 1 × {len(first)}", rivals)
    rivals = {
        "ours": lambda: ops.chamfer_distance(a, b).numpy(),
        "SciPy": lambda: np.mean(search(first, second) ** 2) + np.mean(search(second, first) ** 2),
    }
    compare(f"Chamfer, eager, 1 × {len(first)}", rivals)


def _sampling(points: tf.Tensor) -> None:
    arrays, size = points.numpy(), f"{len(points)} × {points.shape[1]}"
    rivals = {
        "ours": as_graph(functools.partial(ops.farthest_point_sample, count=700), points),
        "fpsample, plain": lambda: [fpsample.fps_sampling(cloud, 700, start_idx=0) for cloud in arrays],
    }
    compare(f"farthest_point_sample, {size} to 700", rivals)

    def fitted_normals(cloud: np.ndarray) -> np.ndarray:
        near = cloud[KDTree(cloud).query(cloud, 12, workers=-1)[1]]
        near -= near.mean(axis=1, keepdims=True)
        return np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][..., 0]

    rivals = {
        "ours": as_graph(ops.estimate_normals, points),
        "SciPy and NumPy": lambda: list(map(fitted_normals, arrays)),
    }
    compare(f"estimate_normals, {size}", rivals)
    other = clouds(len(points), points.shape[1], 1)
    compare(f"f_score, {size}", {"ours": as_graph(lambda a, b: ops.f_score(a, b, 0.02), points, other)})
    compare(f"normal_consistency, {size}", {"ours": as_graph(ops.normal_consistency, points, other)})
