"""All that differs between tasks. The runners and the commands know a task through this alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from pointcore.data.batches import Examples
from pointcore.files.atomic import PathLike
from pointcore.files.jobs import FileJob
from pointcore.settings.fields import Settings

Arrays = Mapping[str, np.ndarray]


@dataclass
class TrainingPlan:
    """What a task makes of a data set.

    Attributes:
        settings: Those given, with every blank filled in. The run's `flags.cfg` records them.
        arguments: The model's arguments that follow from the data, such as its class names.
        metrics: For validation. They would slow each training step.
        show: From a batch's inputs, truths and outputs, gives clouds as `record_epoch` takes them.
        best_by: The metric whose highest validation value marks the best model. None is the lowest loss.
        best_is_last: Validation is on shapes that were trained on, and so chooses nothing.
        unused: Settings that have no effect here, each with what it does not apply to.
        sizes_in: Gives the `sizes` of the training examples in an epoch, counted from 0.
        calibrate: From all the validation truths and outputs, gives new values for the model's arguments.
    """

    settings: Any
    arguments: Mapping[str, Any]
    loss: Any
    metrics: list[Any]
    training: Examples
    validation: Examples
    show: Callable[[Any, np.ndarray, np.ndarray], Mapping[str, tuple[np.ndarray, np.ndarray]]]
    best_by: str | None = None
    best_is_last: bool = False
    unused: Mapping[str, str] = field(default_factory=dict)
    sizes_in: Callable[[int], Sequence[int]] = lambda epoch: ()
    calibrate: Callable[[np.ndarray, np.ndarray], Mapping[str, Any]] | None = None


@dataclass
class Scores:
    """A model's figures on a data set: lines to print, and the same for a JSON file, with a "mean"."""

    lines: list[str]
    figures: dict[str, Any]


@dataclass
class Serving:
    """What to export.

    Attributes:
        serve: The signature. Its inputs are as the examples', with any batch size and point count.
        examples: Requests to check with and to warm up with.
        difference: From a request and its answer, says how the library's own answer differs, if it does.
        names: Lists of text for the signature "names" to return.
    """

    serve: Callable[..., Mapping[str, Any]]
    examples: list[Arrays]
    difference: Callable[[Arrays, Arrays], str | None]
    names: Mapping[str, Any] = field(default_factory=dict)


class Task(Protocol):
    """A task's data, loss, metrics, and the steps before and after a network.

    Attributes:
        name: For `--task`. Its models' `task` is the same, and so is its file's name.
        command: The command that runs it on files: "upsample", "predict", or "" for none.
        model: The class to train by default. Those settings that are its arguments are passed to it.
        custom_model: The class that holds a user's Keras model, and states the contract. None takes none.
        settings, evaluation_settings, file_settings: What training, evaluating and running on files take.
    """

    name: ClassVar[str]
    command: ClassVar[str]
    model: ClassVar[Any]
    custom_model: ClassVar[type | None]
    settings: ClassVar[type[Settings]]
    evaluation_settings: ClassVar[type[Settings]]
    file_settings: ClassVar[type[Settings]]

    def plan_training(self, data: PathLike | None, settings: Any, parent: Any) -> TrainingPlan:
        """Opens a data set. `parent` is the model to fine-tune, or None."""

    def evaluate(self, model: Any, data: PathLike | None, settings: Any) -> Scores:
        """Scores a model, under a progress bar."""

    def file_job(self, model: Any, settings: Any, count: int, progress: bool) -> FileJob:
        """Returns the work to do on each of `count` files."""

    def serving(self, model: Any) -> Serving:
        """Returns the graph that answers raw requests."""
