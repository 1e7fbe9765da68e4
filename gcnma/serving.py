"""The upsampler as one graph, with its patching and merging inside."""

import numpy as np
import tensorflow as tf

from gcnma.upsampler import Upsampler
from gcnma.upsampling.network import child_offsets
from gcnma.upsampling.options import ModelLike, resolve_model
from pointcore.export import requests, saved_model
from pointcore.export.arrays import GRAPH
from pointcore.files.atomic import PathLike
from pointcore.geometry.clouds import unit_sphere
from pointcore.tasks.protocol import Arrays, Serving

MAX_POINTS = 100_000
POINTS_AT_A_TIME = 1024
# A point is covered once it is in this inner share of some patch.
CORE = 0.75


def export(model: ModelLike, path: PathLike) -> None:
    """Writes a SavedModel from float64 `points` `(B, N, 3)` to `points` `(B, ratio × N, 3)`.

    Args:
        model: As for `upsample`.
        path: A folder that is new, or holds a SavedModel to replace.
    """
    saved_model.save(resolve_model(model), path)


def serving(network: Upsampler) -> Serving:
    def serve(points: tf.Tensor) -> dict[str, tf.Tensor]:
        clouds = [requests.checked(points, MAX_POINTS)]
        return {"points": requests.each_cloud(lambda cloud: _upsample(network, cloud), clouds, tf.float64)}

    def difference(request: Arrays, answer: Arrays) -> str | None:
        cloud, served = request["points"][0], answer["points"][0]
        if served.shape != (network.ratio * len(cloud), 3) or not np.isfinite(served).all():
            return "it does not give `ratio` finite points for each"
        if len(cloud) > network.widest_patch:  # Its result depends on how it is cut into patches.
            return None
        # The graph gives the model its one patch in an order of its own, and a model may depend on that.
        first = GRAPH.distinct_rows(cloud)[0].numpy()
        order = first[_make_patches(tf.constant(cloud[first]), tf.size(first))[0][0].numpy()]
        cloud, served = cloud[order], served.reshape(len(cloud), -1, 3)[order].reshape(-1, 3)
        centre, radius = unit_sphere(cloud)
        own = network(((cloud - centre) / radius).astype(np.float32)[None]).numpy()[0]
        error = np.median(np.linalg.norm((served - centre) / radius - own, axis=1))
        return None if error < 1e-3 else f"its points lie {error:.2g} radii from the model's"

    rng = np.random.default_rng(0)
    balls = [rng.normal(size=(1, count * network.patch_size, 3)) for count in (1, 4)]
    examples: list[Arrays] = [
        {"points": ball / np.linalg.norm(ball, axis=2, keepdims=True) + 1e6} for ball in balls
    ]
    return Serving(serve, examples, difference)


def _upsample(model: Upsampler, cloud: tf.Tensor) -> tf.Tensor:
    """Repeats of a point would crowd its neighbours out, so they share the same children."""
    first, places = GRAPH.distinct_rows(cloud)
    message = f"A cloud has too few points: it needs {model.min_points} distinct ones."
    points = tf.gather(cloud, requests.require(tf.size(first) >= model.min_points, message, first))
    rows, owners = _make_patches(points, tf.minimum(model.widest_patch, tf.size(first)))

    def in_batches(patches: tf.Tensor) -> tf.Tensor:
        count, size = tf.shape(patches)[0], tf.shape(patches)[1]
        step = tf.minimum(max(POINTS_AT_A_TIME // model.widest_patch, 1), count)
        batches = tf.reshape(tf.gather(patches, tf.range(count + -count % step) % count), [-1, step, size, 3])
        dense = tf.map_fn(model, batches, parallel_iterations=requests.CLOUDS_AT_A_TIME)
        return tf.reshape(dense, [-1, size * model.ratio, 3])[:count]

    offsets = child_offsets(tf.gather(points, rows), model.ratio, in_batches, GRAPH)
    offsets = tf.gather(tf.reshape(offsets, [-1, model.ratio, 3]), tf.gather(owners, places))
    return tf.reshape(cloud[:, None] + offsets, [-1, 3])


def _make_patches(points: tf.Tensor, size: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns `(patches, size)` rows, and the flat place among those where each point is most central.

    A graph has no search tree. Each patch starts at the uncovered point farthest from earlier starts.
    """
    count = tf.shape(points)[0]
    shifted = points - points[0]
    axes = tf.transpose(tf.cast(shifted / tf.reduce_max(abs(shifted)), tf.float32))
    core = tf.where(size == count, size, tf.cast(CORE * tf.cast(size, tf.float32), tf.int32))

    def add(
        number: tf.Tensor, ranks: tf.Tensor, owners: tf.Tensor, gaps: tf.Tensor, patches: tf.TensorArray
    ) -> tuple:
        seed = tf.argmax(tf.where(ranks < core, -1.0, gaps), output_type=tf.int32)
        distances = tf.reduce_sum(tf.square(axes - axes[:, seed, None]), axis=0)
        # The seed comes first even if it ties, so that every turn covers a point.
        rows = tf.math.top_k(tf.tensor_scatter_nd_update(-distances, [[seed]], [1.0]), size).indices
        better = tf.cast(tf.where(tf.range(size) < tf.gather(ranks, rows))[:, 0], tf.int32)
        won = tf.gather(rows, better)[:, None]
        ranks = tf.tensor_scatter_nd_update(ranks, won, better)
        owners = tf.tensor_scatter_nd_update(owners, won, number * size + better)
        return number + 1, ranks, owners, tf.minimum(gaps, distances), patches.write(number, rows)

    patches = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[None])
    start = (0, tf.fill([count], size), tf.zeros([count], tf.int32), tf.fill([count], np.inf), patches)
    _, _, owners, _, patches = tf.while_loop(lambda _, ranks, *rest: tf.reduce_any(ranks >= core), add, start)
    return patches.stack(), owners
