"""A scene segmenter as one graph, with its voxels and blocks inside."""

import numpy as np
import tensorflow as tf

from pcgat.models.scene_segmenter import SceneSegmenter
from pcgat.results import mismatch
from pcgat.scenes.inputs import MIN_POINTS, comparable, in_voxels, scene_inputs
from pcgat.scenes.labelling import CELL_SHARE, label
from pcgat.scenes.voxels import centred, details, mirrored, voxelise
from pointcore.export import requests
from pointcore.export.arrays import GRAPH
from pointcore.export.patches import make_patches
from pointcore.io.cloud import PointCloud
from pointcore.tasks.protocol import Arrays, Serving


def serving(model: SceneSegmenter) -> Serving:
    def serve(points: tf.Tensor) -> dict[str, tf.Tensor]:
        points = requests.checked(points)
        message = f"A scan has too few points: it needs {MIN_POINTS}."
        points = requests.require(tf.shape(points)[1] >= MIN_POINTS, message, points)
        probabilities = requests.each_cloud(lambda cloud: _probabilities(model, cloud), [points], tf.float32)
        codes = tf.gather(model.class_codes, tf.argmax(probabilities, axis=2))
        return {"classification": codes, "probabilities": probabilities}

    def difference(request: Arrays, answer: Arrays) -> str | None:
        table, served = request["points"][0], answer["probabilities"][0]
        if len(table) > model.block_size:  # Its result depends on how it is cut into blocks.
            return None if np.allclose(served.sum(axis=1), 1, atol=1e-3) else "it leaves points out"
        cloud = PointCloud(table[:, :3], dict(zip(model.attributes, table[:, 3:].T, strict=True)))
        own = label(model, scene_inputs(cloud, model.attributes, "A scan"), len(cloud))
        return mismatch(abs(served[np.arange(len(served)), own.labels] - own.confidence))

    examples: list[Arrays] = []
    for count in (model.block_size // 2, 2 * model.block_size):
        table = np.random.default_rng(0).random((1, count, 3 + len(model.attributes)))
        table[..., :3] = table[..., :3] * [count**0.5, count**0.5, 3] * model.voxel_size + 1e6
        examples.append({"points": table})
    return Serving(serve, examples, difference, {"class_names": list(model.class_names)})


def _probabilities(model: SceneSegmenter, cloud: tf.Tensor) -> tf.Tensor:
    columns = tf.unstack(cloud, axis=1)
    extras = [
        comparable(values, values, name, GRAPH)
        for values, name in zip(columns[3:], model.attributes, strict=True)
    ]
    columns = in_voxels([*columns[:3], *extras], model.voxel_size)
    voxels = voxelise(columns, GRAPH)
    table = mirrored(voxels.table, model.block_size, GRAPH)
    rows, owners = make_patches(table[:, :2], tf.constant(model.block_size), CELL_SHARE)
    shape = [1, model.block_size, table.shape[1]]
    planes = tf.map_fn(
        lambda block: model.encode(tf.reshape(centred(tf.gather(table, block), GRAPH), shape))[0],
        rows,
        fn_output_signature=tf.float32,
        parallel_iterations=requests.CLOUDS_AT_A_TIME,
    )
    planes = tf.reshape(planes, [1, -1, planes.shape[2]])
    points = details(columns, voxels, tf.range(tf.shape(cloud)[0]), GRAPH)
    return tf.nn.softmax(model.decode(planes, points[None], tf.gather(owners, voxels.owners)[None])[0])
