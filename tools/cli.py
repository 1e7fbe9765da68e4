"""The flags, help and one-line errors of every command. Importing this does not import TensorFlow."""

import contextlib
import re
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from pointcore.messages.errors import InputError
from pointcore.settings import flags
from pointcore.settings.fields import Settings
from pointcore.training.interrupts import stop_signals
from tools.environment import quieten_tensorflow

HELP = {"-h", "--help", "-help", "--helpfull"}
MODEL_HELP = "A shipped preset, a preset folder, a run folder or a .keras file."

Given = dict[str, Any]


def run(
    description: str | None,
    groups: Sequence[type[Settings]],
    command: Callable[[Given], None],
    arguments: Sequence[str] | None = None,
) -> None:
    """Calls `command` with the value of each flag that was given."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if HELP & set(arguments):
        flagfile = "Any command:\n  --flagfile\n      Reads flags from a file, one a line. Later flags win."
        print((description or "").strip(), *map(flags.describe, groups), flagfile, sep="\n\n")
        return
    try:
        given = flags.parse(groups, arguments)
    except InputError as error:
        _fail(f"{error} See --help.", 2)
    quieten_tensorflow()
    for number in stop_signals():
        signal.signal(number, signal.default_int_handler)  # So that drafts are removed, as on Ctrl-C.
    try:
        command(given)
    except (InputError, OSError) as error:
        _fail(re.sub(r"^\[Errno \w+\] ", "", str(error)), 1)
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)


def split(given: Given, own: type[Settings], required: Sequence[str] = ()) -> tuple[Any, Given]:
    """Returns the command's own settings, and the flags that are left for the task."""
    settings = own.pick(given)
    for name in own.names():
        # An unset shell variable gives an empty flag. Only --data has a meaning for that.
        value = getattr(settings, name)
        if (value is None and name in required) or (value == "" and name != "data"):
            raise InputError(f"--{name} is required. See --help.")
    return settings, {name: value for name, value in given.items() if name not in own.names()}


def load_model(name: str, command: str | None = None) -> tuple[Any, Any]:
    """Returns the model of `--model`, and its task."""
    from pointcore.models.loading import resolve
    from pointcore.tasks.registry import load_tasks, task_of, tasks

    load_tasks()
    model = resolve(name, tasks(command))
    return model, task_of(model)


def show_error(message: str) -> None:
    with contextlib.suppress(OSError):  # The terminal may be gone.
        print("Error:", " ".join(message.splitlines()), file=sys.stderr)


def _fail(message: str, status: int) -> NoReturn:
    show_error(message)
    sys.exit(status)
