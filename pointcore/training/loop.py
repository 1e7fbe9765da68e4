"""Resumable training, as one call of Keras's `fit` for each epoch."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import tensorflow as tf
from tqdm import tqdm

from pointcore.backend import keras
from pointcore.backend.weights import dropout_states, reseed
from pointcore.data.batches import Examples, plain_data_errors
from pointcore.messages.errors import InputError
from pointcore.messages.progress import progress_bar
from pointcore.settings.training import TrainingSettings
from pointcore.tasks.protocol import TrainingPlan
from pointcore.training import devices
from pointcore.training.cluster import WorkerLost, has_cluster
from pointcore.training.interrupts import deferred_interrupts
from pointcore.training.optimizer import make_optimizer
from pointcore.training.run_folder import Progress, RunFolder
from pointcore.training.validator import Validator, check_finite

CONNECTION_ERRORS = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


def steps_per_epoch(plan: TrainingPlan) -> int:
    return plan.settings.steps_per_epoch or plan.training.steps_per_pass(plan.settings.batch_size)


def fit(model: Any, plan: TrainingPlan, run: RunFolder, report: Callable[[str], object]) -> Progress:
    """Trains from the run's last checkpoint to the last epoch, keeping the best model on validation.

    A signal to stop finishes the step, saves, and raises KeyboardInterrupt.
    """
    settings, steps = plan.settings, steps_per_epoch(plan)
    total, strategy, writes = steps * settings.epochs, devices.strategy(), devices.is_writer()
    with _noticing_lost_workers():
        with strategy.scope():
            # XLA cannot compile the exchange between devices.
            alone = strategy.num_replicas_in_sync == 1
            model.compile(
                make_optimizer(settings, total), plan.loss, jit_compile=alone and model.supports_xla
            )
            progress = run.resume(model)
        if len(set(starts := devices.from_every_machine(progress.step))) > 1:
            raise InputError(f"The workers would start from steps {starts}: all must share {run.path}.")
        if progress.step:
            report(f"Resuming from step {progress.step}")
        validator = Validator(model, plan, run) if writes else None
        with (
            progress_bar(
                "Compiling", max(total, progress.step), "step", writes, initial=progress.step
            ) as bar,
            deferred_interrupts() as interrupted,
            plain_data_errors(),
        ):
            watcher = _StepWatcher(run, progress, bar, interrupted, settings, dropout_states(model))
            while progress.step < total:
                remaining = steps - progress.step % steps
                examples = replace(plan.training, sizes=plan.sizes_in(progress.step // steps))
                batches = _batches(examples, settings, progress.step, remaining)
                fitted = model.fit(
                    batches, steps_per_epoch=remaining, callbacks=[watcher], shuffle=False, verbose=0
                )
                if validator:
                    figures = validator.end_epoch(progress, fitted.history["loss"][-1])
                    summary = ", ".join(f"{name} {value:.5g}" for name, value in figures.items())
                    with tqdm.external_write_mode(sys.stdout):
                        report(f"Epoch {progress.step // steps}/{settings.epochs}: validation {summary}")
                # This also keeps every worker until the last model is written.
                if devices.from_every_machine(int(interrupted.is_set())).any() and progress.step < total:
                    watcher.stop()
        if validator and not run.has_best():  # It was deleted, or a kill came just before it.
            validator.save_best()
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
    """Counts steps, and saves within an epoch. The validator saves at an epoch's end, after validating."""

    def __init__(
        self,
        run: RunFolder,
        progress: Progress,
        bar: tqdm,
        interrupted: threading.Event,
        settings: TrainingSettings,
        random_states: dict[int, Any],
    ) -> None:
        super().__init__()
        self.random_states = random_states
        self.run, self.progress, self.settings = run, progress, settings
        self.bar, self.interrupted, self.first_step = bar, interrupted, progress.step

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        reseed(self.random_states, self.settings.seed, self.progress.step)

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
