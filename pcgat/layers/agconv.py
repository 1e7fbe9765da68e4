from typing import Any

import tensorflow as tf

from pcgat.layers.projection import batch_norm, leaky_relu, normalise
from pointcore.backend import register
from pointcore.layers.edge_layer import EdgeLayer
from pointcore.ops.neighbours import gather, weighted_sum
from pointcore.ops.padding import fill_padding
from pointcore.ops.recompute import recomputed_map
from pointcore.ops.tensors import as_neighbours


@register
class AGConv(EdgeLayer):
    """Attention graph convolution (Eqs 3.5–3.8).

    `e_ij = LeakyReLU(W·[x_i, x_j − x_i] + b)`, `α_ij = softmax_j LeakyReLU(aᵀe_ij)` and
    `y_i = LeakyReLU(Σ_j α_ij·e_ij)`. The edges exist for one cloud at a time, forward and backward.

    Args:
        units: Output channels.
        batch_norm: Normalises the sum before the last LeakyReLU.
        linear_edges: Departure: leaves the LeakyReLU out of `e_ij`, which is faster.

    Call:
        features: `(batch, points, channels)`.
        neighbours: `(batch, points, k)` indices, as from `KNN`.
        lengths: `(batch,)` real rows of a padded batch.
        return_weights: Also returns the `(batch, points, k)` weights `α`.

    Returns:
        `(batch, points, units)`.

    >>> points = tf.random.normal((2, 64, 3))
    >>> AGConv(32)(points, KNN(8)(points)).shape
    TensorShape([2, 64, 32])
    """

    def __init__(
        self, units: int, batch_norm: bool = True, linear_edges: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(units, **kwargs)
        self.batch_norm = batch_norm
        self.linear_edges = linear_edges

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self.attention = self.add_weight(name="attention", shape=(self.units,), initializer="glorot_uniform")
        if self.batch_norm:
            self.norm = batch_norm(self, self.units)

    def call(
        self,
        features: tf.Tensor,
        neighbours: tf.Tensor,
        lengths: tf.Tensor | None = None,
        return_weights: bool = False,
        training: bool | None = None,
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        terms = (*self.edge_terms(fill_padding(features, lengths)), as_neighbours(neighbours, features))
        attention = tf.cast(self.attention, features.dtype)
        total = recomputed_map(lambda *cloud: self._attend(*cloud)[0], terms, [attention])
        total = tf.ensure_shape(total, terms[0].shape)
        output = leaky_relu(normalise(self.norm, total, lengths, training) if self.batch_norm else total)
        return (output, self._attend(*terms, attention)[1]) if return_weights else output

    def _attend(
        self, own: tf.Tensor, offered: tf.Tensor, neighbours: tf.Tensor, attention: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the weighted sum of the edges and the weights, for one cloud or for a batch."""
        pick = gather if own.shape.rank == 3 else tf.gather
        if self.linear_edges:  # The logits are then sums of two numbers a point.
            own_score, offered_score = (tf.reduce_sum(term * attention, -1, True) for term in (own, offered))
            weights = tf.nn.softmax(leaky_relu(own_score + pick(offered_score, neighbours)[..., 0]))
            return own + weighted_sum(weights, pick(offered, neighbours)), weights
        edges = leaky_relu(own[..., None, :] + pick(offered, neighbours))
        weights = tf.nn.softmax(leaky_relu(tf.tensordot(edges, attention, 1)))
        return weighted_sum(weights, edges), weights
