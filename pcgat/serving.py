"""The classifier and the segmenter as one graph each, with their sampling inside."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from pcgat.models.part_segmenter import PartSegmenter
from pcgat.parts import own_parts, restricted
from pcgat.prediction import INTERPOLATED_NEIGHBOURS, ModelLike, closeness, predict, resolve_model
from pcgat.sampling import CANDIDATES, MIN_POINTS, scrambled
from pointcore.atomic import PathLike
from pointcore.export import requests, saved_model
from pointcore.export.saved_model import Arrays
from pointcore.ops.neighbours import knn
from pointcore.ops.sampling import farthest_point_sample


def export(model: ModelLike, path: PathLike) -> None:
    """Writes a SavedModel that takes raw float32 `points` `(B, N, channels)`.

    A classifier gives `probabilities` and `class_name`. A segmenter also takes an int32 `category` `(B,)`,
    and gives `parts` and `probabilities` for every point.

    Args:
        model: As for `predict`.
        path: A folder that is new, or holds a SavedModel to replace.
    """
    saved_model.check_writable(path)
    network = resolve_model(model)
    network.check_built()
    rng, pool = np.random.default_rng(0), network.num_points * network.oversampling
    counts = (max(network.num_points // 2, MIN_POINTS), pool + 100)
    clouds = [rng.random((1, count, network.channels), np.float32) for count in counts]
    examples: list[Arrays] = [
        {"points": cloud * np.linspace(1, 3, network.channels, dtype="f4")} for cloud in clouds
    ]
    if isinstance(network, PartSegmenter):
        examples = [
            {**each, "category": np.array([network.num_categories - 1], np.int32)} for each in examples
        ]
        serve, names = functools.partial(_segment, network), ("part_names", "category_names")
    else:
        serve, names = functools.partial(_classify, network), ("class_names",)  # type: ignore[assignment]
    lists = {name: list(getattr(network, name)) for name in names}
    saved_model.save(
        path, lambda **inputs: serve(**inputs), examples, functools.partial(_difference, network), lists
    )


def _classify(model: Any, points: tf.Tensor) -> dict[str, tf.Tensor]:
    def one(cloud: tf.Tensor) -> tf.Tensor:
        rows = _pool(model, cloud)[: model.num_points]
        return tf.nn.softmax(_logits(model, tf.gather(cloud, rows)[None])[0])

    probabilities = requests.each_cloud(one, [requests.checked(points)], tf.float32)
    names = tf.gather(list(model.class_names), tf.argmax(probabilities, axis=1))
    return {"probabilities": probabilities, "class_name": names}


def _segment(model: PartSegmenter, points: tf.Tensor, category: tf.Tensor) -> dict[str, tf.Tensor]:
    def one(cloud: tf.Tensor, kind: tf.Tensor) -> tf.Tensor:
        pool = tf.gather(cloud, _pool(model, cloud))
        count = tf.shape(pool)[0]
        size = tf.minimum(model.num_points, count)
        starts = tf.minimum(tf.range(0, count, size), count - size)
        logits = _logits(model, tf.gather(pool, starts[:, None] + tf.range(size)), kind)[:, :size]
        if model.category_parts:
            logits = restricted(logits, own_parts(kind[None], tuple(map(tuple, model.category_parts))))
        sampled = tf.nn.softmax(logits)
        sampled = tf.concat([tf.reshape(sampled[:-1], [-1, model.num_parts])[: count - size], sampled[-1]], 0)

        known, asked = (each[None, :, :3] - cloud[0, :3] for each in (pool, cloud))
        nearest = knn(known, INTERPOLATED_NEIGHBOURS, asked)[0]
        weights = closeness(tf.norm(tf.gather(known[0], nearest) - asked[0, :, None], axis=-1))
        weights /= tf.reduce_sum(weights, axis=1, keepdims=True)
        return tf.add_n(
            [weights[:, n, None] * tf.gather(sampled, nearest[:, n]) for n in range(nearest.shape[1])]
        )

    points = requests.checked(points)
    known = tf.reduce_all((category >= 0) & (category < model.num_categories))
    message = f"`category` must hold a number from 0 to {model.num_categories - 1} for each cloud."
    category = requests.require(known & (tf.size(category) == tf.shape(points)[0]), message, category)
    probabilities = requests.each_cloud(one, [points, category], tf.float32)
    return {"parts": tf.argmax(probabilities, axis=2, output_type=tf.int32), "probabilities": probabilities}


def _pool(model: Any, cloud: tf.Tensor) -> tf.Tensor:
    """Returns the rows that `Sampling.pool` does."""

    def shuffled(rows: tf.Tensor) -> tf.Tensor:
        return tf.gather(rows, tf.argsort(scrambled(tf.range(tf.size(rows, tf.int64))), stable=True))

    def thinned() -> tf.Tensor:
        candidates = tf.cast(tf.gather(cloud[:, :3], rows), tf.float64)
        return shuffled(tf.gather(rows, farthest_point_sample(candidates[None], size)[0]))

    size = model.num_points * model.oversampling
    rows = shuffled(requests.distinct_rows(cloud[:, :3], MIN_POINTS)[0])[: CANDIDATES * size]
    return tf.cond(tf.size(rows) > size, thinned, lambda: rows)


def _logits(model: Any, clouds: tf.Tensor, category: tf.Tensor | None = None) -> tf.Tensor:
    batch, count = tf.shape(clouds)[0], tf.shape(clouds)[1]
    padded = tf.pad(clouds, [[0, 0], [0, model.num_points - count], [0, 0]])
    inputs = {"points": tf.ensure_shape(padded, [None, model.num_points, model.channels])}
    if category is not None:
        inputs["category"] = tf.fill([batch], category)
    return tf.cast(model(inputs, lengths=tf.fill([batch], count)), tf.float32)


def _difference(model: Any, request: Arrays, answer: Arrays) -> str | None:
    served = answer["probabilities"][0]
    if "category" in request:
        own: Any = predict(model, request["points"][0], int(request["category"][0]))
        errors = abs(served[np.arange(len(served)), own.parts] - own.confidence)
    else:
        own = predict(model, request["points"][0])
        errors = abs(np.sort(served)[::-1][:1] - max(own.probabilities.values()))
        errors += abs(served[model.class_names.index(own.class_name)] - served.max())
    return None if errors.mean() < 0.01 else f"its probabilities are {errors.mean():.2g} from the model's"
