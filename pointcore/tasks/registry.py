"""The tasks, by name."""

import importlib
from typing import Any, TypeVar

from pointcore.messages.errors import one_of
from pointcore.settings.catalogue import task_modules
from pointcore.tasks.protocol import Task

TaskClass = TypeVar("TaskClass", bound=type[Task])

_TASKS: dict[str, Task] = {}


def register_task(cls: TaskClass) -> TaskClass:
    _TASKS[cls.name] = cls()
    return cls


def load_tasks(package: str = "") -> None:
    """Imports every file in a package's `tasks` folder, or in each package's."""
    for module in task_modules().values():
        if module.startswith(package):
            importlib.import_module(module)


def tasks(command: str | None = None) -> list[Task]:
    """Returns the imported tasks, or those of them that one command runs. The first is the default.

    Shipped ones come first, and one that no command runs comes last.
    """
    shipped = [name for name in task_modules() if name in _TASKS]
    ordered = [_TASKS[name] for name in dict.fromkeys([*shipped, *_TASKS])]
    ordered.sort(key=lambda task: not task.command)
    return [task for task in ordered if command in (None, task.command)]


def task_named(name: str, command: str | None = None) -> Task:
    return _TASKS[one_of("task", name, [task.name for task in tasks(command)])]


def task_of(model: Any) -> Task:
    return _TASKS[model.task]
