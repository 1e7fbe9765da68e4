"""The one `train`: from settings, a recipe and perhaps a model, to a run of any task."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ParamSpec, Protocol

from pointcore.backend.private import sublayers
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import InputError, one_of
from pointcore.models.custom import CustomModel
from pointcore.models.loading import resolve
from pointcore.settings import flags
from pointcore.settings.fields import refuse
from pointcore.tasks.protocol import Task, TrainingPlan
from pointcore.training import devices, loop
from pointcore.training.run_folder import Progress, RunFolder

Keywords = ParamSpec("Keywords")


class Train(Protocol[Keywords]):
    """The type of a package's `train`, so that an IDE lists the settings as its keywords."""

    def __call__(
        self,
        run_dir: PathLike,
        data: PathLike | None = None,
        task: str | None = None,
        recipe: PathLike | None = None,
        model: Any = None,
        report: Callable[[str], object] = print,
        *args: Keywords.args,
        **kwargs: Keywords.kwargs,
    ) -> Progress: ...


def typed_by(settings: Callable[Keywords, Any]) -> Callable[[Callable[..., Progress]], Train[Keywords]]:
    return lambda function: function


def train(
    tasks: Sequence[Task],
    run_dir: PathLike,
    given: Mapping[str, Any],
    recipe: Mapping[str, Any],
    model: Any = None,
    report: Callable[[str], object] = print,
) -> Progress:
    """Trains into a run folder, or resumes the run that is there.

    Args:
        tasks: Those allowed. Where nothing says which, the first is taken.
        given: Settings by name, with "task" and "data". One that would be ignored is refused.
        recipe: The same, as defaults. What does not apply to this data or model is passed over.
        model: A model to train in place.
    """
    devices.strategy()  # Before any tensor exists.
    given = {
        name: value for name, value in given.items() if value is not None or name not in ("task", "data")
    }
    values = {name: value for name, value in recipe.items() if name not in ("recipe", "run_dir")} | given
    name, data, init = values.pop("task", None), values.pop("data", None), values.get("init")
    if name:
        tasks = [task for task in tasks if task.name == one_of("task", name, [each.name for each in tasks])]
    if init and model is not None:
        raise InputError("Give `init` or `model`, not both. A recipe may hold an `init`.")
    run = RunFolder(Path(run_dir))
    # What `init` names may have changed since the run began, as a shipped preset does.
    source = (run.last if run.has_checkpoint() else init) if init else model
    start = None if source is None else resolve(source, tasks, to_train=values)
    task = next(task for task in tasks if start is None or task.name == start.task)
    kind = type(start) if start is not None else task.model

    foreign = set(task.model.argument_names()) - set(kind.argument_names())
    refuse(sorted(foreign & given.keys()), f"a {kind.__name__}, whose network is its own")
    refuse([name for name in values if name not in task.settings.rules()], f"--task={task.name}")
    passed_over = foreign | (set(kind.parents_arguments) - given.keys() if init else set())
    values = {name: value for name, value in values.items() if name not in passed_over}
    later = task.settings.former_values().keys() - foreign
    if later and run.has_checkpoint() and run.flags.exists():  # A run keeps these, though the defaults moved.
        stored = run.stored_flags(task.settings)
        values = {name: stored[name] for name in later} | values
    settings = _settings(task, values, given, start, in_place=model is not None)
    flags.as_flag("data", data or "")  # A path that cannot be recorded is refused before any work.
    plan = task.plan_training(data, settings, start if init else None)
    if not run.has_checkpoint():
        defaults = task.settings()
        for unused, subject in plan.unused.items():
            if unused in given and getattr(settings, unused) != getattr(defaults, unused):
                refuse([unused], subject)

    trained = _build(kind, plan, start, in_place=model is not None)
    recorded = replace(plan.settings, init=_anchored(init), steps_per_epoch=loop.steps_per_epoch(plan))
    sources = {"task": task.name, "data": str(Path(data).resolve()) if data else ""}
    with run.claim(sources, recorded, foreign, trained):
        progress = loop.fit(trained, replace(plan, settings=recorded), run, report)
    if model is not None:
        start.become(trained)  # type: ignore[union-attr]
    return progress


def _settings(
    task: Task, values: Mapping[str, Any], given: Collection[str], start: Any, in_place: bool
) -> Any:
    """Lays the values over the arguments of the model to start from."""
    if start is None:
        return task.settings(**values)
    names = task.settings.rules().keys()
    # A model's `up_axis` is its own, and the setting is the data's.
    inherited = {name: value for name, value in start.arguments().items() if name in names - {"up_axis"}}
    if in_place:  # What the user left as it was, the data may decide.
        usual = inspect.signature(task.model.__init__).parameters
        inherited = {name: value for name, value in inherited.items() if value != usual[name].default}
    is_custom = isinstance(start, CustomModel)
    fixed = start.fixed_arguments() if in_place or is_custom else {}
    fixed = {name: value for name, value in fixed.items() if name in names}
    if is_custom:
        fixed["mixed_precision"] = False  # Its layers are made already.
    settings = task.settings(**inherited | dict(values) | fixed)
    asked = replace(settings, **{name: values[name] for name in fixed if name in given})
    refuse([name for name in fixed if getattr(asked, name) != getattr(settings, name)], "this model")
    return settings


def _build(kind: Any, plan: TrainingPlan, start: Any, in_place: bool) -> Any:
    """Returns the model to train: seeded, spread over the devices, and with the weights of `start`."""
    if start is not None and not start.built:
        start(start.example_input())
    inherited = {} if start is None else start.arguments()
    with devices.training_scope(plan.settings):
        if start is not None and devices.strategy().num_replicas_in_sync > 1:
            inherited = start.copied_arguments()  # Only weights that are made in this scope are spread.
        arguments = inherited | vars(plan.settings) | dict(plan.arguments)
        model = kind(**{name: value for name, value in arguments.items() if name in kind.argument_names()})
    if start is not None:
        other_labels = any(inherited[name] != model.arguments()[name] for name in kind.label_arguments)
        model.inherit_weights(start, without_head=other_labels and not in_place)
    if in_place:  # What the user froze stays frozen.
        for copied, own in zip(sublayers(model, True), sublayers(start, True), strict=True):
            if copied is not own:
                copied.trainable = own.trainable
    return model


def _anchored(init: PathLike | None) -> str | None:
    """Returns `init` in a form that holds in any working folder."""
    return str(Path(init).resolve() if Path(init).exists() else init) if init else None
