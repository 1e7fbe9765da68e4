"""Resumable training, as one call of Keras's `fit` for each epoch."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from typing import Any

import tensorflow as tf
from tqdm import tqdm

from pointcore.backend import keras, reseed
from pointcore.batches import Examples, plain_data_errors
from pointcore.errors import InputError
from pointcore.progress import progress_bar
from pointcore.training import devices
from pointcore.training.cluster import WorkerLost, has_cluster
from pointcore.training.interrupts import deferred_interrupts
from pointcore.training.judge import Judge, check_finite
from pointcore.training.optimizer import make_optimizer
from pointcore.training.run_folder import Progress, RunFolder
from pointcore.training.settings import TrainingSettings
from pointcore.training.task import Task

CONNECTION_ERRORS = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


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
        judge = Judge(task, run, settings.batch_size) if writes else None
        with (
            progress_bar(
                "Compiling", max(total, progress.step), "step", writes, initial=progress.step
            ) as bar,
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
        self.run, self.progress, self.settings = run, progress, settings
        self.bar, self.interrupted, self.first_step = bar, interrupted, progress.step

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        reseed(self.model, self.settings.seed, self.progress.step)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.progress.step == self.first_step:  # The time left must not be reckoned from the compiler's.
            self.bar.unpause()
            self.bar.set_description("Training")
        self.progress.step += 1
        loss = float(logs["loss"])
        check_finite(loss, self.progress)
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


@contextmanager
def _noticing_lost_workers() -> Iterator[None]:
    try:
        yield
    except CONNECTION_ERRORS as error:
        if has_cluster():
            raise WorkerLost from error
        raise
