from typing import Any

import tensorflow as tf

from pcgat.layers.projection import Projection
from pcgat.layers.revision import Revised
from pcgat.settings import REVISION, RevisionSettings
from pointcore.backend import register
from pointcore.layers.base import Layer, channels_of_each, dense, sublayer
from pointcore.messages.errors import whole_number
from pointcore.ops.padding import fill_padding, mean_over_points

LOSS_WEIGHT = 0.1
# The loss is taken on every so many points, since nothing else needs the reconstruction itself.
LOSS_STRIDE = 8


@register
class EFFM(Revised, Layer):
    """Fuses feature maps and corrects the result by its own reconstruction error (Eqs 3.9–3.12).

    `F′ = f_a(F)`, `ΔF = F − f_b(F′)`, and the output is `F′ ‖ f_a′(ΔF)`. The back-projection `f_b` is linear.
    In training, the layer adds `0.1·|ΔF|² / |F|²` to its `losses`, which `fit` minimises too.

    Args:
        units: Width of the projection. The paper's is wider than the input.
        error_units: Width of the error's projection. None is `units`.
        revision: 1 has no loss, and a back-projection with normalisation and activation.

    Call:
        features: List of `(batch, points, channels)` tensors.
        lengths: `(batch,)` real rows of a padded batch.

    Returns:
        `(batch, points, units + error_units)`.

    >>> EFFM(16)([tf.random.normal((2, 64, 8)), tf.random.normal((2, 64, 24))]).shape
    TensorShape([2, 64, 32])
    """

    def __init__(
        self, units: int, error_units: int | None = None, *, revision: int = REVISION, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units = whole_number("units", units)
        self.error_units = whole_number("error_units", units if error_units is None else error_units)
        self.keep(RevisionSettings, locals())

    def build(self, input_shape: Any) -> None:
        channels = sum(channels_of_each(input_shape))
        self.project = sublayer(self, Projection, channels, self.units, name="project")
        if self.revision == 1:
            self.back_project = sublayer(self, Projection, self.units, channels, name="back_project")
        else:
            options = {"use_bias": False, "kernel_initializer": "zeros"}
            self.back_project = dense(self, self.units, channels, name="back_project", **options)
        self.project_error = sublayer(self, Projection, channels, self.error_units, name="project_error")

    def call(
        self, features: list[tf.Tensor], lengths: tf.Tensor | None = None, training: bool | None = None
    ) -> tf.Tensor:
        state = {"lengths": lengths, "training": training}
        stacked = tf.concat(features, axis=-1)
        projected = self.project(stacked, **state)
        if self.revision == 1:
            error = self.project_error(stacked - self.back_project(projected, **state), **state)
            return tf.concat([projected, error], axis=-1)
        if training:
            self.add_loss(LOSS_WEIGHT * self._relative_error(stacked, projected, lengths))
        # Two linear maps in a row are one, and a narrow one.
        through = tf.matmul(self.back_project.kernel, self.project_error.linear.kernel)
        shift = tf.tensordot(projected, tf.cast(-through, projected.dtype), 1)
        return tf.concat([projected, self.project_error(stacked, shift=shift, **state)], axis=-1)

    def _relative_error(
        self, stacked: tf.Tensor, projected: tf.Tensor, lengths: tf.Tensor | None
    ) -> tf.Tensor:
        stacked, projected = stacked[:, ::LOSS_STRIDE], projected[:, ::LOSS_STRIDE]
        lengths = None if lengths is None else (tf.cast(lengths, tf.int32) - 1) // LOSS_STRIDE + 1
        error, whole = (
            tf.reduce_sum(
                mean_over_points(tf.cast(fill_padding(each, lengths), tf.float32) ** 2, lengths), -1
            )
            for each in (stacked - self.back_project(projected), stacked)
        )
        return tf.reduce_mean(tf.math.divide_no_nan(error, tf.stop_gradient(whole)))
