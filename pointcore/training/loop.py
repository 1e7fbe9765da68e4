"""Resumable training, as one call of Keras's `fit` for each epoch."""

import math
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from pointcore.backend import keras, local_value, named_weights, reseed
from pointcore.batches import Examples, plain_data_errors
from pointcore.errors import InputError
from pointcore.progress import progress_bar
from pointcore.training import devices
from pointcore.training.cluster import WorkerLost, has_cluster
from pointcore.training.interrupts import deferred_interrupts
from pointcore.training.optimizer import make_optimizer
from pointcore.training.records import record_epoch
from pointcore.training.run_folder import Progress, RunFolder
from pointcore.training.settings import TrainingSettings

SHOWN_CLOUDS = 3
CONNECTION_ERRORS = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


@dataclass
class Task:
    """What to train.

    Attributes:
        model: Made in `devices.training_scope`.
        metrics: For validation. They would slow each training step.
        flags: The task's own resolved settings, by flag name.
        show: From a batch's inputs, truths and outputs, gives clouds as `record_epoch` takes them.
        best_by: The metric whose highest validation value marks the best model. None is the lowest loss.
    """

    model: Any
    loss: Any
    metrics: list[Any]
    training: Examples
    validation: Examples
    flags: Mapping[str, Any]
    show: Callable[[Any, np.ndarray, np.ndarray], Mapping[str, tuple[np.ndarray, np.ndarray]]]
    best_by: str | None = None


def train(task: Task, settings: TrainingSettings, run: RunFolder, report: Callable[[str], None]) -> Progress:
    """Trains from the run's last checkpoint to the last epoch, keeping the best model on validation.

    Ctrl-C and SIGTERM finish the step, save, and raise KeyboardInterrupt.
    """
    steps = settings.steps_per_epoch or task.training.steps_per_pass(settings.batch_size)
    settings, total = replace(settings, steps_per_epoch=steps), steps * settings.epochs
    model, strategy, writes = task.model, devices.strategy(), devices.is_writer()
    with run.claim({**task.flags, **asdict(settings)}) if writes else nullcontext(), _noticing_lost_workers():
        with strategy.scope():
            # XLA cannot compile the exchange between devices.
            alone = strategy.num_replicas_in_sync == 1
            model.compile(make_optimizer(settings, total), task.loss, jit_compile=alone)
            progress = run.resume(model)
        if len(set(starts := devices.from_every_machine(progress.step))) > 1:
            raise InputError(f"The workers would start from steps {starts}: all must share {run.path}.")
        if progress.step:
            report(f"Resuming from step {progress.step}")
        judge = _Judge(task, run, settings.batch_size) if writes else None
        with (
            progress_bar("Training", max(total, progress.step), "step", writes, initial=progress.step) as bar,
            deferred_interrupts() as interrupted,
            plain_data_errors(),
        ):
            watcher = _StepWatcher(run, progress, bar, interrupted, settings)
            while progress.step < total:
                remaining = steps - progress.step % steps
                batches = _batches(task.training, settings, progress.step, remaining)
                fitted = model.fit(
                    batches, steps_per_epoch=remaining, callbacks=[watcher], shuffle=False, verbose=0
                )
                if judge:
                    figures = judge.end_epoch(progress, fitted.history["loss"][-1])
                    summary = ", ".join(f"{name} {value:.5g}" for name, value in figures.items())
                    with tqdm.external_write_mode(sys.stdout):
                        report(f"Epoch {progress.step // steps}/{settings.epochs}: validation {summary}")
                # This also keeps every worker until the last model is written.
                if devices.from_every_machine(int(interrupted.is_set())).any() and progress.step < total:
                    watcher.stop()
    return progress


def _batches(examples: Examples, settings: TrainingSettings, start: int, steps: int) -> Any:
    """Each machine reads only its own devices' share of each batch."""

    def own_share(context: tf.distribute.InputContext) -> tf.data.Dataset:
        local = context.num_replicas_in_sync // context.num_input_pipelines
        own = range(context.input_pipeline_id * local, (context.input_pipeline_id + 1) * local)
        return examples.from_step(
            settings.batch_size, settings.seed, start, steps, own, context.num_replicas_in_sync
        )

    if devices.strategy().num_replicas_in_sync == 1:
        return own_share(tf.distribute.InputContext())
    return devices.strategy().distribute_datasets_from_function(own_share)


class _Judge:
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
        _check_finite(figures["loss"], progress)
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


class _StepWatcher(keras.callbacks.Callback):
    """Counts steps, and saves within an epoch. The judge saves at an epoch's end, after validating."""

    def __init__(
        self,
        run: RunFolder,
        progress: Progress,
        bar: tqdm,
        interrupted: threading.Event,
        settings: TrainingSettings,
    ) -> None:
        super().__init__()
        self.run, self.progress, self.bar, self.interrupted, self.settings = (
            run,
            progress,
            bar,
            interrupted,
            settings,
        )

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        reseed(self.model, self.settings.seed, self.progress.step)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.progress.step += 1
        loss = float(logs["loss"])
        _check_finite(loss, self.progress)
        self.bar.set_postfix(loss=f"{loss:.4g}", refresh=False)
        self.bar.update()
        if self.progress.step % self.settings.steps_per_epoch == 0:
            return
        stopping = devices.from_every_machine(int(self.interrupted.is_set())).any()
        if devices.is_writer() and (stopping or self.progress.step % self.settings.checkpoint_every == 0):
            self.run.save_checkpoint(self.model, self.progress)
        if stopping:
            self.stop()

    def stop(self) -> None:
        devices.from_every_machine(0)  # Waits for the save.
        raise KeyboardInterrupt if self.interrupted.is_set() else WorkerLost


def _check_finite(loss: float, progress: Progress) -> None:
    if not math.isfinite(loss):
        raise InputError(
            f"The loss is {loss} at step {progress.step}. Check the data, or lower `learning_rate`."
        )


@contextmanager
def _noticing_lost_workers() -> Iterator[None]:
    try:
        yield
    except CONNECTION_ERRORS as error:
        if has_cluster():
            raise WorkerLost from error
        raise
