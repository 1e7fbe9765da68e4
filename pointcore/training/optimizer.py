"""The optimizers and their learning-rate schedule."""

import math
from typing import Any

import tensorflow as tf

from pointcore.backend import keras, register
from pointcore.backend.private import momentum_of
from pointcore.settings.training import TrainingSettings


@register
class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """Rises linearly to `peak`, then stays there or, given `final_step`, falls to 0 along a cosine."""

    def __init__(self, peak: float, warmup_steps: int, final_step: int | None) -> None:
        self.peak, self.warmup_steps, self.final_step = peak, warmup_steps, final_step

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        step = tf.cast(step, tf.float32)
        rate = self.peak * tf.minimum((step + 1) / (self.warmup_steps + 1), 1)
        if self.final_step is None:
            return rate
        return rate * (1 + tf.cos(math.pi * tf.minimum(step / self.final_step, 1))) / 2

    def get_config(self) -> dict[str, Any]:
        return {"peak": self.peak, "warmup_steps": self.warmup_steps, "final_step": self.final_step}


@register
class Muon(keras.optimizers.Adam):
    """Adam, except that a matrix steps along its momentum with every singular value set near 1.

    Jordan et al., 2024. Steps are as large as Adam's usually are, so both take the same learning rate.
    """

    # Beyond the widest, making a matrix orthogonal takes longer than the rest of a step.
    NARROWEST, WIDEST = 8, 384
    ROUNDS, POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)
    ADAM_STEP = 0.2

    def update_step(self, gradient: tf.Tensor, variable: Any, *rate: tf.Tensor) -> None:
        if len(variable.shape) != 2 or not self.NARROWEST <= min(variable.shape) <= self.WIDEST:
            super().update_step(gradient, variable, *rate)
            return
        momentum = momentum_of(self, variable)
        average = self.beta_1 * momentum + (1 - self.beta_1) * gradient
        momentum.assign(average)
        direction = self._orthogonal(self.beta_1 * average + (1 - self.beta_1) * gradient)
        size = (rate[0] if rate else self.learning_rate) * self.ADAM_STEP * max(variable.shape) ** 0.5
        variable.assign_sub(size * direction)

    def _orthogonal(self, matrix: tf.Tensor) -> tf.Tensor:
        if matrix.shape[0] > matrix.shape[1]:
            return tf.transpose(self._orthogonal(tf.transpose(matrix)))
        linear, cubic, quintic = self.POLYNOMIAL
        matrix /= tf.norm(matrix) + 1e-12
        for _ in range(self.ROUNDS):
            gram = tf.matmul(matrix, matrix, transpose_b=True)
            matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
        return matrix


def make_optimizer(settings: TrainingSettings, total_steps: int) -> Any:
    final_step = total_steps if settings.schedule == "cosine" else None
    return (Muon if settings.optimizer == "muon" else keras.optimizers.Adam)(
        Schedule(settings.learning_rate, settings.warmup_steps, final_step),
        weight_decay=settings.weight_decay or None,
        global_clipnorm=settings.clip_norm or None,
        use_ema=settings.weight_averaging > 0,
        ema_momentum=settings.weight_averaging,
        epsilon=1e-8,  # Keras's 1e-7 is not small beside a Chamfer distance's gradients.
    )
