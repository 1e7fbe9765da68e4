"""How long and how fast to train. Importing this does not import TensorFlow."""

from dataclasses import dataclass, field
from typing import Any

from pointcore.errors import one_of, whole_number, within

SCHEDULES = ("constant", "cosine")


def _setting(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class TrainingSettings:
    """The defaults are the GCN-MA paper's."""

    epochs: int = _setting(200, "Epochs to train. Raise it to extend a finished run.")
    steps_per_epoch: int = _setting(0, "Steps between validations; 0 is one pass over the data.")
    batch_size: int = _setting(64, "Examples in a step.")
    optimizer: str = _setting("adam", "adam, or muon, which learns more in a step where layers are narrow.")
    learning_rate: float = _setting(1e-4, "The learning rate, at its peak.")
    schedule: str = _setting("constant", "After the warm-up: constant, or cosine down to 0.")
    warmup_steps: int = _setting(0, "Steps over which the learning rate rises from 0.")
    weight_decay: float = _setting(0.0, "Decoupled weight decay, as in AdamW.")
    clip_norm: float = _setting(0.0, "Largest global norm of a gradient; 0 does not clip.")
    weight_averaging: float = _setting(
        0.0,
        "Momentum of a running average of the weights, which replaces them after each epoch; 0 keeps none.",
    )
    mixed_precision: bool = _setting(False, "Computes in bfloat16, with float32 weights and distances.")
    seed: int = _setting(0, "Seeds the weights, the order of the data and its augmentation.")
    checkpoint_every: int = _setting(500, "Steps between checkpoints. Each epoch ends with one too.")

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "checkpoint_every"):
            whole_number(name, getattr(self, name))
        for name in ("steps_per_epoch", "warmup_steps", "seed"):
            whole_number(name, getattr(self, name), 0)
        for name in ("learning_rate", "weight_decay", "clip_norm"):
            within(name, getattr(self, name), 0)
        within("weight_averaging", self.weight_averaging, 0, 0.9999)
        one_of("optimizer", self.optimizer, ("adam", "muon"))
        one_of("schedule", self.schedule, SCHEDULES)


def flag_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
