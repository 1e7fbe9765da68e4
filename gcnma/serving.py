"""The upsampler as one graph, with its patching and merging inside."""

import numpy as np
import tensorflow as tf

from gcnma.upsampler import Upsampler
from gcnma.upsampling.network import child_offsets
from gcnma.upsampling.options import ModelLike, resolve_model
from pointcore.export import requests, saved_model
from pointcore.export.arrays import GRAPH
from pointcore.export.patches import make_patches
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
        order = first[make_patches(tf.constant(cloud[first]), tf.size(first), CORE)[0][0].numpy()]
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
    rows, owners = make_patches(points, tf.minimum(model.widest_patch, tf.size(first)), CORE)

    def in_batches(patches: tf.Tensor) -> tf.Tensor:
        count, size = tf.shape(patches)[0], tf.shape(patches)[1]
        step = tf.minimum(max(POINTS_AT_A_TIME // model.widest_patch, 1), count)
        batches = tf.reshape(tf.gather(patches, tf.range(count + -count % step) % count), [-1, step, size, 3])
        dense = tf.map_fn(model, batches, parallel_iterations=requests.CLOUDS_AT_A_TIME)
        return tf.reshape(dense, [-1, size * model.ratio, 3])[:count]

    offsets = child_offsets(tf.gather(points, rows), model.ratio, in_batches, GRAPH)
    offsets = tf.gather(tf.reshape(offsets, [-1, model.ratio, 3]), tf.gather(owners, places))
    return tf.reshape(cloud[:, None] + offsets, [-1, 3])
