"""`tools.train` beside its own bare step, and the data pipelines alone."""

import argparse
import contextlib
import io
import tempfile
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf

from benchmarks.machine import TRAINING_PRODUCTS, product_flop, product_rate
from benchmarks.timing import seconds, show
from pointcore.backend import keras
from tools import train

EPOCHS, STEPS = 4, 25
ONE_SIZE = ["--mixed_epochs=0"]  # Every step must cost what the bare one does.
RECIPES = {"gcnma_x4": ["--generated_shapes=4"], "pcgat_modelnet10": ONE_SIZE, "pcgat_psb_parts": ONE_SIZE}
FIT = keras.Model.fit


def run(options: argparse.Namespace) -> None:
    for recipe, flags in RECIPES.items():
        _time_recipe(recipe, flags)


def _time_recipe(recipe: str, flags: list[str]) -> None:
    """After each epoch of the real command, its own compiled step runs as often on a batch in memory."""
    epochs, flop = [], []

    def timed_fit(model: Any, batches: tf.data.Dataset, **arguments: Any) -> Any:
        fitted = []
        real = seconds(lambda: fitted.append(FIT(model, batches, **arguments)))
        held = iter(batches.take(1).cache().repeat())
        inputs = next(held)[0]
        bare = seconds(lambda: [float(model.train_function(held)["loss"]) for _ in range(STEPS)])
        epochs.append((bare, real, seconds(lambda: list(batches))))
        flop[:] = flop or [TRAINING_PRODUCTS * product_flop(lambda: model(inputs))]
        return fitted[0]

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(keras.Model, "fit", timed_fit),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        places = [f"--run_dir={folder}/run", f"--cache_dir={folder}"]
        train.main(
            [f"--recipe={recipe}", f"--epochs={EPOCHS}", f"--steps_per_epoch={STEPS}", *places, *flags]
        )
    bare, real, reading = np.median(epochs[1:], axis=0) / STEPS
    print(f"A step of {recipe}, at {flop[0] / bare / product_rate():.0%} of the product rate")
    show("bare", bare, bare)
    show("tools.train", real, bare, f"first call {epochs[0][1] - STEPS * real:5.1f} s")
    show("its data pipeline alone", reading, bare)
