"""DGCNN (Wang et al., 2019) as its paper prints it: plain Keras models, trained and scored by pcgat.

python -m benchmarks.peers.dgcnn --recipe=pcgat_modelnet10 --k=10 --dropout=0.3 --data=PATH --run_dir=RUN

It also takes the flags of tools.train, such as --epochs.
"""

import argparse
import functools
from typing import Any

import tensorflow as tf

import pcgat
from pointcore.settings.catalogue import flag_groups
from pointcore.settings.flags import parse
from tests.reference.ops import edge_features

keras = tf.keras
register = keras.utils.register_keras_serializable("benchmarks")


def knn(features: tf.Tensor, k: int) -> tf.Tensor:
    features = tf.stop_gradient(features)
    closeness = 2 * tf.matmul(features, features, transpose_b=True) - tf.reduce_sum(features**2, -1)[:, None]
    return tf.math.top_k(closeness, k).indices


def mlp(*widths: int, dropout: float = 0.0, first_is_given: bool = False) -> Any:
    """Linear maps, each with batch normalisation and LeakyReLU. The caller may compute the first map."""
    layers = []
    for number, width in enumerate(widths):
        layers += [] if first_is_given and not number else [keras.layers.Dense(width, use_bias=False)]
        layers += [keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5), keras.layers.LeakyReLU(0.2)]
        layers += [keras.layers.Dropout(dropout)] if dropout and (number or not first_is_given) else []
    return keras.Sequential(layers)


class Trunk(keras.Model):
    """Edge convolutions on a graph rebuilt in feature space, concatenated and projected to 1,024."""

    def __init__(self, blocks: list[tuple[int, ...]], arguments: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.k, self.stored = arguments["k"], tuple(arguments.items())
        self.blocks, self.widen = [mlp(*widths) for widths in blocks], mlp(1024)

    def get_config(self) -> dict[str, Any]:
        return dict(self.stored)

    def trunk(self, points: tf.Tensor, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        maps = [points]
        for block in self.blocks:
            edges = edge_features(maps[-1], knn(maps[-1], self.k))
            batch, count = tf.shape(edges)[0], tf.shape(edges)[1]
            edges = block(tf.reshape(edges, [batch, -1, edges.shape[-1]]), training=training)
            maps.append(tf.reduce_max(tf.reshape(edges, [batch, count, self.k, edges.shape[-1]]), axis=2))
        local = tf.concat(maps[1:], axis=-1)
        return local, self.widen(local, training=training)

    def build(self, input_shape: Any) -> None:
        """Keras would build by a symbolic call, which fixes the point count in each `Sequential`."""
        for layer, channels in self.widths():
            layer.build((None, None, channels))

    def widths(self) -> list[tuple[Any, int]]:
        raise NotImplementedError


@register
class DGCNN(Trunk):
    def __init__(self, classes: int, k: int = 20, dropout: float = 0.5, **kwargs: Any) -> None:
        super().__init__(
            [(64,), (64,), (128,), (256,)], {"classes": classes, "k": k, "dropout": dropout}, **kwargs
        )
        self.head, self.logits = mlp(512, 256, dropout=dropout), keras.layers.Dense(classes)

    def widths(self) -> list[tuple[Any, int]]:
        layers = [*self.blocks, self.widen, self.head, self.logits]
        return list(zip(layers, (6, 128, 128, 256, 512, 2048, 256), strict=True))

    def call(self, points: tf.Tensor, training: bool = False) -> tf.Tensor:
        wide = self.trunk(points, training)[1]
        pooled = tf.concat([tf.reduce_max(wide, 1, True), tf.reduce_mean(wide, 1, True)], axis=-1)
        return self.logits(self.head(pooled, training=training))[:, 0]


@register
class DGCNNSegmenter(Trunk):
    """Without the spatial transformer, and with a cloud's own terms computed once: both make it faster."""

    def __init__(self, parts: int, categories: int, k: int = 20, dropout: float = 0.5, **kwargs: Any) -> None:
        arguments = {"parts": parts, "categories": categories, "k": k, "dropout": dropout}
        super().__init__([(64, 64), (64, 64), (64,)], arguments, **kwargs)
        self.categories, self.from_category = categories, keras.layers.Dense(64, activation="relu")
        self.from_pooled, self.from_local = (keras.layers.Dense(256, use_bias=False) for _ in range(2))
        self.head = mlp(256, 256, 128, dropout=dropout, first_is_given=True)
        self.logits = keras.layers.Dense(parts)

    def widths(self) -> list[tuple[Any, int]]:
        layers = [
            *self.blocks,
            self.widen,
            self.from_category,
            self.from_pooled,
            self.from_local,
            self.head,
            self.logits,
        ]
        return list(zip(layers, (6, 128, 128, 192, self.categories, 1088, 192, 256, 128), strict=True))

    def call(self, inputs: Any, training: bool = False) -> tf.Tensor:
        local, wide = self.trunk(inputs["points"], training)
        category = self.from_category(tf.one_hot(tf.cast(inputs["category"], tf.int32), self.categories))
        overall = self.from_pooled(tf.concat([tf.reduce_max(wide, 1), category], axis=-1))
        return self.logits(self.head(self.from_local(local) + overall[:, None], training=training))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("recipe", "data", "run_dir"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--task", default="classification", choices=["classification", "segmentation"])
    parser.add_argument("--k", type=int, default=20)
    parser.add_argument("--dropout", type=float, default=0.5)
    flags, others = parser.parse_known_args()
    keras.utils.set_random_seed(0)
    found = pcgat.data.describe(flags.data, flags.task)
    if found.part_names:
        model = DGCNNSegmenter(len(found.part_names), len(found.names), flags.k, flags.dropout)
    else:
        model = DGCNN(len(found.names), flags.k, flags.dropout)
    settings = parse(flag_groups("train"), others)
    report = functools.partial(print, flush=True)
    pcgat.train(flags.run_dir, flags.data, flags.task, flags.recipe, model, report, **settings)
    print(pcgat.evaluate(flags.data, flags.run_dir).mean)


if __name__ == "__main__":
    main()
