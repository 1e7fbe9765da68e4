"""Resumable training, as one call of Keras's `fit` for each epoch."""

import math
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import tensorflow as tf
from tqdm import tqdm

from pointcore.backend import keras
from pointcore.batches import Examples, plain_data_errors
from pointcore.errors import InputError
from pointcore.progress import progress_bar
from pointcore.training.optimizer import make_optimizer
from pointcore.training.run_folder import Progress, RunFolder
from pointcore.training.settings import TrainingSettings


@dataclass
class Task:
    """What to train.

    Attributes:
        flags: The task's own resolved settings, by flag name.
        best_by: The metric whose highest validation value marks the best model. None is the lowest loss.
    """

    model: Any
    loss: Any
    metrics: list[Any]
    training: Examples
    validation: Examples
    flags: Mapping[str, Any]
    best_by: str | None = None


def train(task: Task, settings: TrainingSettings, run: RunFolder, report: Callable[[str], None]) -> Progress:
    """Trains from the run's last checkpoint to the last epoch, keeping the best model on validation.

    Ctrl-C and SIGTERM finish the step, save, and raise KeyboardInterrupt.
    """
    steps = settings.steps_per_epoch or task.training.steps_per_pass(settings.batch_size)
    total = steps * settings.epochs
    model = task.model
    with run.claim({**task.flags, **asdict(replace(settings, steps_per_epoch=steps))}):
        model.compile(make_optimizer(settings, total), task.loss, metrics=task.metrics, jit_compile=True)
        progress = run.resume(model)
        if progress.step:
            report(f"Resuming from step {progress.step}")
        with (
            progress_bar("Training", max(total, progress.step), "step", initial=progress.step) as bar,
            _deferred_interrupts() as interrupted,
            plain_data_errors(),
        ):
            watcher = _StepWatcher(run, progress, bar, interrupted, settings.checkpoint_every, steps)
            while progress.step < total:
                remaining = steps - progress.step % steps
                batches = task.training.from_step(
                    settings.batch_size, settings.seed, progress.step, remaining
                )
                history = model.fit(batches, callbacks=[watcher], shuffle=False, verbose=0).history
                figures = model.evaluate(
                    task.validation.in_order(settings.batch_size), verbose=0, return_dict=True
                )
                _check_finite(figures["loss"], progress)
                _log(run, "train", {name: values[-1] for name, values in history.items()}, progress.step)
                _log(run, "validation", figures, progress.step)
                score = figures[task.best_by] if task.best_by else -figures["loss"]
                if score >= progress.best_score:
                    progress.best_score = score
                    model.save_to_preset(run.best)
                run.save_checkpoint(model, progress)
                summary = ", ".join(f"{name} {value:.5g}" for name, value in figures.items())
                with tqdm.external_write_mode(sys.stdout):
                    report(f"Epoch {progress.step // steps}/{settings.epochs}: validation {summary}")
    return progress


class _StepWatcher(keras.callbacks.Callback):
    """Counts steps, and saves within an epoch. The loop saves at an epoch's end, after validating."""

    def __init__(
        self,
        run: RunFolder,
        progress: Progress,
        bar: tqdm,
        interrupted: threading.Event,
        every: int,
        epoch: int,
    ) -> None:
        super().__init__()
        self.run, self.progress, self.bar, self.interrupted = run, progress, bar, interrupted
        self.checkpoint_every, self.steps_per_epoch = every, epoch

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.progress.step += 1
        loss = float(logs["loss"])
        _check_finite(loss, self.progress)
        self.bar.set_postfix(loss=f"{loss:.4g}", refresh=False)
        self.bar.update()
        if self.progress.step % self.steps_per_epoch == 0:
            return
        if self.interrupted.is_set() or self.progress.step % self.checkpoint_every == 0:
            self.run.save_checkpoint(self.model, self.progress)
        if self.interrupted.is_set():
            raise KeyboardInterrupt


def _check_finite(loss: float, progress: Progress) -> None:
    if not math.isfinite(loss):
        raise InputError(
            f"The loss is {loss} at step {progress.step}. Check the data, or lower `learning_rate`."
        )


def _log(run: RunFolder, split: str, figures: Mapping[str, float], step: int) -> None:
    writer = tf.summary.create_file_writer(str(run.logs / split))
    with writer.as_default(step):
        for name, value in figures.items():
            tf.summary.scalar(name, value)
    writer.close()


@contextmanager
def _deferred_interrupts() -> Iterator[threading.Event]:
    """Turns the first Ctrl-C or SIGTERM into an event. A second acts at once."""
    interrupted = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()

    def defer(*_: Any) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    previous = {number: signal.signal(number, defer) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
