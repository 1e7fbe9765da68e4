"""The end of an epoch: validating, and keeping the best model."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from pointcore.backend import keras
from pointcore.messages.errors import InputError
from pointcore.tasks.protocol import TrainingPlan
from pointcore.training import devices
from pointcore.training.records import record_epoch
from pointcore.training.run_folder import Progress, RunFolder

SHOWN_CLOUDS = 3


class Validator:
    """Validates in float32 on one device, so that each example counts once on any number."""

    def __init__(self, model: Any, plan: TrainingPlan, run: RunFolder) -> None:
        self.model, self.plan, self.run = model, plan, run
        self.batches = plan.validation.in_order(plan.settings.batch_size)
        is_plain = devices.strategy().num_replicas_in_sync == 1 and not plan.settings.mixed_precision
        self.copy = model if is_plain else type(model)(**model.copied_arguments())
        self.losses = keras.metrics.Mean(name="loss")
        self.score = tf.function(self._score, jit_compile=self.copy.supports_xla, autograph=False)

    def end_epoch(self, progress: Progress, training_loss: float) -> dict[str, float]:
        if self.copy is not self.model:
            self.copy.inherit_weights(self.model)
        metrics = [self.losses, *self.plan.metrics]
        for metric in metrics:
            metric.reset_state()
        shown, answers = None, []
        for inputs, truths in self.batches:
            batch = (inputs, truths, self.score(inputs, truths))
            shown = shown or tf.nest.map_structure(lambda tensor: tensor[:SHOWN_CLOUDS].numpy(), batch)
            if self.plan.calibrate:
                answers.append(batch[1:])
        figures = {metric.name: float(metric.result()) for metric in metrics}
        check_finite(figures["loss"], progress)
        if self.plan.calibrate:
            for name, value in self.plan.calibrate(*map(np.concatenate, zip(*answers, strict=True))).items():
                setattr(self.model, name, value)
        score = figures[self.plan.best_by] if self.plan.best_by else -figures["loss"]
        if not self.run.has_checkpoint():  # Results with no checkpoint beside them would stop a resumed run.
            self.run.save_checkpoint(self.model, progress)
        if score >= progress.best_score or self.plan.best_is_last:
            progress.best_score = score
            self.save_best()
        by_split = {"train": {"loss": float(training_loss)}, "validation": figures}
        record_epoch(self.run, progress.step, by_split, self.plan.show(*shown or ()))
        self.run.save_checkpoint(self.model, progress)
        return figures

    def save_best(self) -> None:
        self.model.save_to_preset(self.run.best)

    def _score(self, inputs: Any, truths: tf.Tensor) -> tf.Tensor:
        outputs = self.copy(inputs)
        self.losses.update_state(self.plan.loss.call(truths, outputs))
        for metric in self.plan.metrics:
            metric.update_state(truths, outputs)
        return outputs


def check_finite(loss: float, progress: Progress) -> None:
    if not math.isfinite(loss):
        raise InputError(
            f"The loss is {loss} at step {progress.step}. Check the data, or lower `learning_rate`."
        )
