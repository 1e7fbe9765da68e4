"""The end of an epoch: validating, and keeping the best model."""

import math
from typing import Any

import tensorflow as tf

from pointcore.backend import keras, local_value, named_weights
from pointcore.errors import InputError
from pointcore.training.records import record_epoch
from pointcore.training.run_folder import Progress, RunFolder
from pointcore.training.task import Task

SHOWN_CLOUDS = 3


class Judge:
    """Validates a copy of the model on one device, so that each example counts once on any number."""

    def __init__(self, task: Task, run: RunFolder, batch_size: int) -> None:
        self.task, self.run, self.batches = task, run, task.validation.in_order(batch_size)
        self.copy = type(task.model)(**task.model.arguments())
        self.losses = keras.metrics.Mean(name="loss")
        self.score = tf.function(self._score, jit_compile=True, autograph=False)

    def end_epoch(self, progress: Progress, training_loss: float) -> dict[str, float]:
        for (_, copied), (_, weight) in zip(
            named_weights(self.copy), named_weights(self.task.model), strict=True
        ):
            copied.assign(local_value(weight))
        metrics = [self.losses, *self.task.metrics]
        for metric in metrics:
            metric.reset_state()
        shown = None
        for inputs, truths in self.batches:
            batch = (inputs, truths, self.score(inputs, truths))
            shown = shown or tf.nest.map_structure(lambda tensor: tensor[:SHOWN_CLOUDS].numpy(), batch)
        figures = {metric.name: float(metric.result()) for metric in metrics}
        check_finite(figures["loss"], progress)
        score = figures[self.task.best_by] if self.task.best_by else -figures["loss"]
        if score >= progress.best_score:
            progress.best_score = score
            self.copy.save_to_preset(self.run.best)
        by_split = {"train": {"loss": float(training_loss)}, "validation": figures}
        record_epoch(self.run, progress.step, by_split, self.task.show(*shown or ()))
        self.run.save_checkpoint(self.task.model, progress)
        return figures

    def _score(self, inputs: Any, truths: tf.Tensor) -> tf.Tensor:
        outputs = self.copy(inputs)
        self.losses.update_state(self.task.loss.call(truths, outputs))
        for metric in self.task.metrics:
            metric.update_state(truths, outputs)
        return outputs


def check_finite(loss: float, progress: Progress) -> None:
    if not math.isfinite(loss):
        raise InputError(
            f"The loss is {loss} at step {progress.step}. Check the data, or lower `learning_rate`."
        )
