"""Adam and its learning-rate schedule."""

import math
from typing import Any

import tensorflow as tf

from pointcore.backend import keras, register
from pointcore.training.settings import TrainingSettings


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


def make_optimizer(settings: TrainingSettings, total_steps: int) -> Any:
    final_step = total_steps if settings.schedule == "cosine" else None
    return keras.optimizers.Adam(
        Schedule(settings.learning_rate, settings.warmup_steps, final_step),
        weight_decay=settings.weight_decay or None,
        global_clipnorm=settings.clip_norm or None,
        use_ema=settings.weight_averaging > 0,
        ema_momentum=settings.weight_averaging,
        epsilon=1e-8,  # Keras's 1e-7 is not small beside a Chamfer distance's gradients.
    )
