"""DGCNN (Wang et al., 2019) as its paper prints it, trained and scored by pcgat's own code.

python -m benchmarks.peers.dgcnn --flagfile=tools/configs/pcgat_modelnet10.cfg --data=PATH --run_dir=RUN

It takes the flags of `tools.train`, and ends with the figures on the test split.
"""

import functools
from itertools import pairwise
from typing import Any

import tensorflow as tf

import pcgat
from pcgat.layers.projection import Projection
from pointcore.layers.base import dense, sublayer
from pointcore.presets import load_any
from tests.reference.ops import edge_features
from tools import cli, train, train_flags


def knn(features: tf.Tensor, k: int) -> tf.Tensor:
    features = tf.stop_gradient(features)
    closeness = 2 * tf.matmul(features, features, transpose_b=True) - tf.reduce_sum(features**2, -1)[:, None]
    return tf.math.top_k(closeness, k).indices


def edge_convolution(layers: list[Projection], features: tf.Tensor, k: int, training: bool) -> tf.Tensor:
    edges = edge_features(features, knn(features, k))
    shape = tf.shape(edges)
    edges = tf.reshape(edges, [shape[0], -1, edges.shape[-1]])
    for layer in layers:
        edges = layer(edges, training=training)
    return tf.reduce_max(tf.reshape(edges, [shape[0], shape[1], k, edges.shape[-1]]), axis=2)


class Trunk:
    """Edge convolutions on a graph rebuilt in feature space, concatenated and projected to 1,024."""

    def create_trunk(self, blocks: list[tuple[int, ...]]) -> int:
        self.blocks = [
            [
                sublayer(self, Projection, *step, name=f"edge_{n}_{m}")
                for m, step in enumerate(pairwise(widths))
            ]
            for n, widths in enumerate(blocks)
        ]
        width = sum(widths[-1] for widths in blocks)
        self.widen = sublayer(self, Projection, width, 1024, name="widen")
        return width

    def trunk(self, cloud: tf.Tensor, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        maps = [self.standardise(cloud, None)[0]]
        for block in self.blocks:
            maps.append(edge_convolution(block, maps[-1], self.k, training))
        local = tf.concat(maps[1:], axis=-1)
        return local, self.widen(local, training=training)


class DGCNN(Trunk, pcgat.Classifier):
    def build(self, input_shape: Any) -> None:
        self.create_trunk([(6, 64), (128, 64), (128, 128), (256, 256)])
        self.create_head(2048, (512, 256), self.num_classes)
        self.built = True

    def call(self, inputs: Any, lengths: None = None, training: bool = False) -> tf.Tensor:
        wide = self.trunk(inputs["points"] if isinstance(inputs, dict) else inputs, training)[1]
        pooled = tf.concat([tf.reduce_max(wide, 1, True), tf.reduce_mean(wide, 1, True)], axis=-1)
        return self.score(pooled, training=training)[:, 0]


class DGCNNSegmenter(Trunk, pcgat.PartSegmenter):
    """Without the spatial transformer, and with a cloud's own terms computed once: both make it faster."""

    def build(self, input_shape: Any) -> None:
        width = self.create_trunk([(6, 64, 64), (128, 64, 64), (128, 64)])
        self.from_category = dense(self, self.num_categories, 64, activation="relu", name="from_category")
        self.from_pooled = dense(self, 1024 + 64, 256, use_bias=False, name="from_pooled")
        self.combine = sublayer(self, Projection, width, 256, name="combine")
        self.create_head(256, (256, 128), self.num_parts)
        self.built = True

    def call(self, inputs: Any, lengths: None = None, training: bool = False) -> tf.Tensor:
        local, wide = self.trunk(inputs["points"], training)
        overall = tf.concat([tf.reduce_max(wide, 1), self.from_category(self._one_hot(inputs))], axis=-1)
        combined = self.combine(local, shift=self.from_pooled(overall)[:, None], training=training)
        return self.score(combined, training=training)


def train_and_score() -> None:
    flags = train.FLAGS
    cls = DGCNNSegmenter if flags.task == "segmentation" else DGCNN
    options = train_flags.given(flags, train_flags.SHARED + train_flags.LABELLING)
    report = functools.partial(print, flush=True)
    pcgat.train(flags.run_dir, flags.data, flags.task, model_class=cls, report=report, **options)
    print(pcgat.evaluate(flags.data, load_any(flags.run_dir, [cls])).mean)


if __name__ == "__main__":
    cli.run(__doc__, train.FLAGS, train_and_score)
