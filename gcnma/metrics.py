"""Keras metrics between a true and a predicted cloud, averaged over clouds. Inputs are as for `losses`."""

from typing import Any

import tensorflow as tf

from gcnma import losses, ops
from pointcore.backend import keras, register
from pointcore.messages.errors import one_of, within
from pointcore.models.configurable import Configurable
from pointcore.ops.distances import DIRECTIONS
from pointcore.ops.tensors import TensorLike
from pointcore.ops.xla import compiled_in_graphs

__all__ = ["Chamfer", "FScore", "Hausdorff", "NormalConsistency"]


class CloudMetric(Configurable, keras.metrics.Mean):
    def per_cloud(self, y_true: TensorLike, y_pred: TensorLike) -> tf.Tensor:
        raise NotImplementedError

    def update_state(self, y_true: TensorLike, y_pred: TensorLike, sample_weight: TensorLike = None) -> Any:
        return super().update_state(tf.cast(self.per_cloud(y_true, y_pred), self.dtype), sample_weight)


@register
class Chamfer(CloudMetric):
    """`ops.chamfer_distance` (Eq 3)."""

    def __init__(self, squared: bool = True, direction: str = "both", name: str = "chamfer", **kwargs: Any):
        super().__init__(name=name, **kwargs)
        self.squared = squared
        self.direction = one_of("direction", direction, DIRECTIONS)

    def per_cloud(self, y_true: TensorLike, y_pred: TensorLike) -> tf.Tensor:
        return losses.Chamfer(self.squared, self.direction).call(y_true, y_pred)


@register
class Hausdorff(CloudMetric):
    """`ops.hausdorff_distance` (Eqs 4–5)."""

    def __init__(
        self, squared: bool = False, direction: str = "both", name: str = "hausdorff", **kwargs: Any
    ):
        super().__init__(name=name, **kwargs)
        self.squared = squared
        self.direction = one_of("direction", direction, DIRECTIONS)

    def per_cloud(self, y_true: TensorLike, y_pred: TensorLike) -> tf.Tensor:
        return losses.Hausdorff(self.squared, self.direction).call(y_true, y_pred)


@register
class FScore(CloudMetric):
    """`ops.f_score` at a distance of `threshold`, in the clouds' units."""

    def __init__(self, threshold: float = 0.01, name: str = "f_score", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        self.threshold = within("threshold", threshold, 0)

    @compiled_in_graphs
    def per_cloud(self, y_true: TensorLike, y_pred: TensorLike) -> tf.Tensor:
        truth, _, lengths = losses.split_truth(y_true)
        return ops.f_score(y_pred, truth, self.threshold, lengths)


@register
class NormalConsistency(CloudMetric):
    """`ops.normal_consistency`. 1 is best."""

    def __init__(self, name: str = "normal_consistency", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)

    def per_cloud(self, y_true: TensorLike, y_pred: TensorLike) -> tf.Tensor:
        return 1 - losses.NormalConsistency().call(y_true, y_pred)
