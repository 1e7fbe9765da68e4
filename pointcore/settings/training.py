"""The settings of training that every task shares."""

import os
from dataclasses import dataclass

from pointcore.settings import catalogue
from pointcore.settings.fields import Settings, setting


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings, command="train"):
    """What to train, and where."""

    task: str | None = setting(
        None,
        f"One of {', '.join(catalogue.task_modules())}. By default that of --init, or else upsampling.",
    )
    recipe: str | None = setting(
        None, f"A packaged flagfile, which other flags override: {', '.join(catalogue.recipe_names())}."
    )
    data: str | None = setting(None, "A data set, recognised by its files. By default, generated shapes.")
    run_dir: str = setting("runs/default", "The run folder.")


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(Settings, command="train"):
    """How long and how fast to train.

    The defaults are the GCN-MA paper's.
    """

    init: str | os.PathLike[str] | None = setting(
        None, "A preset, run or .keras file to fine-tune, on the same or other classes."
    )
    cache_dir: str | os.PathLike[str] | None = setting(
        None, "Where prepared data is kept. By default, the user's cache folder.", recorded=False
    )
    epochs: int = setting(
        200, "Epochs to train. Raise it to extend a finished run.", least=1, adjustable=True
    )
    steps_per_epoch: int = setting(0, "Steps between validations; 0 is one pass over the data.")
    batch_size: int = setting(64, "Examples in a step.", least=1)
    optimizer: str = setting(
        "adam", "Muon learns more in a step where layers are narrow.", choices=("adam", "muon")
    )
    learning_rate: float = setting(1e-4, "The learning rate, at its peak.")
    schedule: str = setting(
        "constant", "After the warm-up, the rate stays or falls to 0.", choices=("constant", "cosine")
    )
    warmup_steps: int = setting(0, "Steps over which the learning rate rises from 0.")
    weight_decay: float = setting(0.0, "Decoupled weight decay, as in AdamW.")
    clip_norm: float = setting(0.0, "Largest global norm of a gradient; 0 does not clip.")
    weight_averaging: float = setting(
        0.0,
        "Momentum of a running average of the weights, which replaces them after each epoch; 0 keeps none.",
        most=0.9999,
    )
    mixed_precision: bool = setting(False, "Computes in bfloat16, with float32 weights and distances.")
    seed: int = setting(0, "Seeds the weights, the order of the data and its augmentation.")
    checkpoint_every: int = setting(
        500, "Steps between checkpoints. Each epoch ends with one too.", least=1, adjustable=True
    )
