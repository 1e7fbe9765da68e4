"""Keras losses between a true and a predicted cloud.

`y_pred` is `(batch, N, 3)`. `y_true` is `(batch, M, 3)`, or `(batch, M, 6)` with normals, and may end in
rows of NaN as padding. `direction="a_to_b"` measures from the prediction to the truth.
"""

from typing import Any

import tensorflow as tf

from gcnma import ops
from pointcore.backend import keras, register
from pointcore.messages.errors import InputError, one_of, within
from pointcore.models.configurable import Configurable
from pointcore.ops.distances import DIRECTIONS, match, unit_normals
from pointcore.ops.tensors import TensorLike, as_cloud, size
from pointcore.ops.xla import compiled_in_graphs

__all__ = ["Chamfer", "Hausdorff", "NormalConsistency", "SurfaceChamfer"]

# Keeps the slopes of a root and a logarithm finite where the clouds coincide.
NEGLIGIBLE = 1e-9


def split_truth(y_true: TensorLike) -> tuple[tf.Tensor, tf.Tensor | None, tuple[None, tf.Tensor]]:
    """Returns the true points, their normals if any, and the ops' `lengths` for (prediction, truth)."""
    truth = as_cloud("y_true", y_true)
    if truth.shape[2] not in (3, 6):
        raise InputError(f"`y_true` must have shape (batch, points, 3 or 6), not {truth.shape}.")
    lengths = tf.reduce_sum(tf.cast(~tf.math.is_nan(truth[..., 0]), tf.int32), axis=1)
    return truth[..., :3], truth[..., 3:] if truth.shape[2] == 6 else None, (None, lengths)


class CloudLoss(Configurable, keras.losses.Loss):
    def __call__(self, y_true: TensorLike, y_pred: TensorLike, sample_weight: TensorLike = None) -> tf.Tensor:
        # Keras casts to float32, which a float64 cloud far from the origin would not survive.
        truth, predicted = as_cloud("y_true", y_true), as_cloud("y_pred", y_pred, 3)
        if tf.float64 in (truth.dtype, predicted.dtype):
            truth, predicted = tf.cast(truth, tf.float64), tf.cast(predicted, tf.float64)
            origin = tf.stop_gradient(truth[:, :1, :3])
            truth, predicted = tf.concat([truth[..., :3] - origin, truth[..., 3:]], -1), predicted - origin
        return super().__call__(tf.cast(truth, tf.float32), tf.cast(predicted, tf.float32), sample_weight)


@register
class Chamfer(CloudLoss):
    """`ops.chamfer_distance`. With no arguments, the paper's loss (Eq 3)."""

    def __init__(self, squared: bool = True, direction: str = "both", name: str = "chamfer", **kwargs: Any):
        super().__init__(name=name, **kwargs)
        self.squared = squared
        self.direction = one_of("direction", direction, DIRECTIONS)

    @compiled_in_graphs
    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        truth, _, lengths = split_truth(y_true)
        return ops.chamfer_distance(y_pred, truth, lengths, squared=self.squared, direction=self.direction)


@register
class Hausdorff(CloudLoss):
    """`ops.hausdorff_distance` (Eqs 4–5)."""

    def __init__(
        self, squared: bool = False, direction: str = "both", name: str = "hausdorff", **kwargs: Any
    ):
        super().__init__(name=name, **kwargs)
        self.squared = squared
        self.direction = one_of("direction", direction, DIRECTIONS)

    @compiled_in_graphs
    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        truth, _, lengths = split_truth(y_true)
        return ops.hausdorff_distance(y_pred, truth, lengths, squared=self.squared, direction=self.direction)


@register
class NormalConsistency(CloudLoss):
    """One minus `ops.normal_consistency`."""

    def __init__(self, name: str = "normal_consistency", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)

    @compiled_in_graphs
    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        truth, normals, lengths = split_truth(y_true)
        return 1 - ops.normal_consistency(y_pred, truth, lengths, b_normals=normals)


@register
class SurfaceChamfer(CloudLoss):
    """The Chamfer distance, plus a pull towards the surface. A departure from the paper.

    Args:
        plane_weight: Weight of the mean distance to the nearest true point's tangent plane. The two
            terms scale differently, so it suits patches of radius 1.
        core: Scores only this leading share of the predicted rows, and the true points that are nearest
            to those. `gcnma.data` orders a patch from its centre outwards. A model scored on a patch's cut
            edge learns to grow real edges too.
        forward_weight: Weight of the half that measures from the prediction. Along the surface, its pull
            towards one true point is noise.
        tail_weight: Weight of each half's cubic mean, which the worst holes and strays rule.
        log_loss: Takes each patch's logarithm, so that hard patches do not drown the easy ones.
    """

    def __init__(
        self,
        plane_weight: float = 0.1,
        core: float = 1.0,
        name: str = "surface_chamfer",
        *,
        forward_weight: float = 1.0,
        tail_weight: float = 0.0,
        log_loss: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.plane_weight = within("plane_weight", plane_weight, 0)
        self.core = within("core", core, 0.01, 1)
        self.forward_weight = within("forward_weight", forward_weight, 0)
        self.tail_weight = within("tail_weight", tail_weight, 0)
        self.log_loss = log_loss

    @compiled_in_graphs
    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        truth, normals, (_, lengths) = split_truth(y_true)
        inner = tf.cast(tf.math.ceil(self.core * tf.cast(size(y_pred, 1), tf.float32)), tf.int32)
        (forward,) = match(y_pred[:, :inner], truth, (None, lengths), "a_to_b")
        (backward,) = match(truth, y_pred, (lengths, None), "a_to_b")
        strays, holes = forward.distances(), backward.distances()
        # Scoring a fixed part of the truth would pay the model to crowd that part, and leave seams in a scan.
        scored = tf.cast(backward.nearest < inner, holes.dtype)

        def over_truth(values: tf.Tensor) -> tf.Tensor:
            return tf.math.divide_no_nan(backward.mean(values * scored), backward.mean(scored))

        errors = self.forward_weight * strays
        if self.plane_weight:
            errors += self.plane_weight * forward.plane_distances(unit_normals(truth, normals, lengths))
        loss = forward.mean(errors) + over_truth(holes)
        for cubes in (forward.mean(strays**3), over_truth(holes**3)) if self.tail_weight else ():
            loss += self.tail_weight * (cubes + NEGLIGIBLE**3) ** (1 / 3)
        return tf.math.log(loss + NEGLIGIBLE) if self.log_loss else loss
