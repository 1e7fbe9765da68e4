from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pointcore.batches import Examples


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
