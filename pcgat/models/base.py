"""What the classifier and the segmenter share: their input, embedding, graph and fusion."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import tensorflow as tf

from pcgat.conventions import UP_AXES
from pcgat.layers import EFFM, GAFM, AGConv
from pcgat.layers.projection import Projection, batch_norm, normalise
from pcgat.sampling import Sampling
from pointcore.backend import built, dropout, keras
from pointcore.errors import InputError, one_of, whole_number, within
from pointcore.io.names import NORMAL
from pointcore.layers.base import channels_of, sublayer
from pointcore.ops.neighbours import knn
from pointcore.ops.normals import principal_axes
from pointcore.ops.padding import fill_padding, max_over_points, mean_over_points
from pointcore.ops.tensors import as_cloud
from pointcore.presets import PresetModel

EMBEDDING = 32


class AttentionGraphNetwork(PresetModel):
    """The arguments that both models take.

    Args:
        k: Neighbours in the graph (Table 2).
        gafm, effm: False leaves out the global module, or fuses by plain concatenation (Table 4).
        dropout: Rate in the head.
        dynamic_graph: Departure: rebuilds the graph on the features before each later `AGConv`.
        linear_edges: Departure: as for `AGConv`.
        align: Departure: turns each cloud onto its principal axes, for shapes in any orientation.
        channels: Input channels, from 3. None takes them from the first input.
        attributes: Names of the channels after x, y and z, by which `predict` finds them in a file.
        num_points: Points that training and `predict` sample from a cloud (Figure 8).
        oversampling: They are drawn at random from this many times as many evenly spaced points.
        up_axis: "y" or "z": what was up in training.
    """

    built: bool
    shipped_presets = Path(__file__).parents[1] / "presets"

    def __init__(
        self,
        *,
        k: int = 20,
        gafm: bool = True,
        effm: bool = True,
        dropout: float = 0.5,
        dynamic_graph: bool = False,
        linear_edges: bool = False,
        align: bool = False,
        channels: int | None = None,
        attributes: Sequence[str] = (),
        num_points: int = 1024,
        oversampling: int = 1,
        up_axis: str = "y",
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.k = whole_number("k", k)
        self.gafm = gafm
        self.effm = effm
        self.dropout = within("dropout", dropout, 0, 0.99)
        self.dynamic_graph = dynamic_graph
        self.linear_edges = linear_edges
        self.align = align
        self.attributes = tuple(attributes)
        self.channels = 3 + len(attributes) if attributes else channels
        self.num_points = whole_number("num_points", num_points, k)
        self.oversampling = whole_number("oversampling", oversampling)
        self.up_axis = one_of("up_axis", up_axis, UP_AXES)

    def build_if_known(self) -> None:
        if self.channels is not None:
            self.build((None, None, whole_number("channels", self.channels, 3)))

    def build(self, input_shape: Any) -> None:
        if self.built:
            return
        shape = input_shape["points"] if isinstance(input_shape, Mapping) else input_shape
        self.channels = whole_number("channels", channels_of(shape, "points"), 3)
        if self.channels > 3:  # Colours may run to 65,535, and would drown the coordinates.
            self.extra_norm = batch_norm(self, self.channels - 3, "extra_norm")
        self.embed = sublayer(self, Projection, self.channels, EMBEDDING, name="embed")
        if self.gafm:
            self.context = sublayer(self, GAFM, EMBEDDING, EMBEDDING, name="context")
        self.create_layers()
        self.built = True

    def create_layers(self) -> None:
        raise NotImplementedError

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.num_points, self.oversampling, tuple(self.attributes), self.up_axis)

    @property
    def context_widths(self) -> list[int]:
        return [2 * EMBEDDING] if self.gafm else []

    def new_convolution(self, channels: int, units: int, name: str) -> AGConv:
        return sublayer(self, AGConv, channels, units, linear_edges=self.linear_edges, name=name)

    def new_fusion(self, widths: list[int], units: int, name: str) -> tuple[EFFM | None, int]:
        """Returns the layer for `fuse`, and the width that it gives."""
        if not self.effm:
            return None, sum(widths)
        return built(
            EFFM(units, name=name, dtype=self.dtype_policy), [(None, None, w) for w in widths]
        ), 2 * units

    def create_head(self, channels: int, widths: tuple[int, ...], outputs: int) -> None:
        steps = enumerate(pairwise((channels, *widths)))
        self.head = [sublayer(self, Projection, *step, name=f"head_{number}") for number, step in steps]
        logits = keras.layers.Dense(outputs, name="logits", dtype=self.variable_dtype)
        self.logits = built(logits, (None, None, widths[-1]))
        # Last, since it draws a seed under one Keras and not the other, which would change the weights.
        self.drop = dropout(self.dropout, name="drop", dtype=self.dtype_policy)

    def score(self, features: tf.Tensor, **state: Any) -> tf.Tensor:
        for layer in self.head:
            features = self.drop(layer(features, **state), training=state["training"])
        return self.logits(features)

    def fuse(self, fusion: EFFM | None, maps: list[tf.Tensor], **state: Any) -> tf.Tensor:
        return tf.concat(maps, axis=-1) if fusion is None else fusion(maps, **state)

    def graph(self, features: tf.Tensor, neighbours: tf.Tensor, lengths: tf.Tensor | None) -> tf.Tensor:
        return knn(features, self.k, lengths=lengths) if self.dynamic_graph else neighbours

    def begin(self, cloud: tf.Tensor, **state: Any) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
        """Returns the embedding, the graph, and a list that holds the global features if GAFM is on."""
        points, extras = self.standardise(cloud, state["lengths"])
        inputs = [tf.cast(points, self.compute_dtype)]
        if extras.shape[2]:
            inputs.append(normalise(self.extra_norm, extras, **state))
        neighbours = knn(points, self.k, lengths=state["lengths"])
        embedded = self.embed(tf.concat(inputs, axis=-1), **state)
        context = [self.context(embedded, neighbours, points=points, **state)] if self.gafm else []
        return embedded, neighbours, context

    def standardise(self, cloud: tf.Tensor, lengths: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the float32 coordinates, centred and at radius 1, and the other channels."""
        cloud = as_cloud("points", cloud, self.channels)
        near = cloud[..., :3] - cloud[:, :1, :3]  # A float32 mean far from the origin is too coarse.
        points = fill_padding(near - mean_over_points(near, lengths)[:, None], lengths)
        radius = tf.sqrt(max_over_points(tf.reduce_sum(tf.square(points), -1, keepdims=True)))
        points = tf.cast(tf.math.divide_no_nan(points, radius[:, None]), tf.float32)
        extras = tf.cast(fill_padding(cloud[..., 3:], lengths), tf.float32)
        if not self.align:
            return points, extras
        axes = principal_axes(tf.stop_gradient(points))
        skew = tf.reduce_sum(tf.matmul(points, axes, transpose_b=True) ** 3, axis=1)
        turn = tf.linalg.matrix_transpose(tf.where(skew[..., None] < 0, -axes, axes))
        if self.attributes[:3] == NORMAL:
            extras = tf.concat([extras[..., :3] @ turn, extras[..., 3:]], axis=-1)
        return points @ turn, extras


def unpack(inputs: Any, lengths: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor | None]:
    """Returns the points and lengths, which `fit` can only pass together in a dict."""
    if isinstance(inputs, Mapping):
        return inputs["points"], inputs.get("lengths", lengths)
    return inputs, lengths


def as_names(argument: str, names: Sequence[object] | None, count: int) -> tuple[str, ...]:
    texts = tuple(map(str, range(count) if names is None else names))
    if len(texts) != count:
        raise InputError(f"`{argument}` has {len(texts)} entries, not {count}.")
    return texts
