"""A run's folder: `flags.cfg`, the presets `best/` and `last/`, and its figures."""

import codecs
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from pointcore.backend.private import local_value
from pointcore.backend.weights import optimizer_state
from pointcore.files import atomic
from pointcore.messages.errors import InputError
from pointcore.models import presets
from pointcore.settings import flags
from pointcore.settings.catalogue import flag_groups
from pointcore.settings.fields import Settings
from pointcore.training import devices

FORMAT_VERSION = 1
HEADER = "# gcnma-pcgat run, format "
FLAGS = "flags.cfg"
LOCK = ".lock"


@dataclass
class Progress:
    """How far a run has come.

    Attributes:
        step: Steps trained.
        best_score: The validation figure of `best/`. A loss has its sign turned, so that higher is better.
    """

    step: int = 0
    best_score: float = -math.inf


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.flags = path / FLAGS
        self.best = path / presets.BEST
        self.last = path / "last"
        self.logs = path / "logs"
        self.history = path / "history.json"
        self.curves = path / "curves.png"

    @contextmanager
    def claim(
        self, sources: Mapping[str, str], settings: Settings, left_out: Collection[str], model: Any
    ) -> Iterator[None]:
        """Holds the folder for one run, unless it belongs to something else, and records the flags.

        Args:
            sources: The flags "task" and "data".
            left_out: Settings that the model does not have.
        """
        if not devices.is_writer():
            yield
            return
        rules = {
            name: rule for name, rule in settings.rules().items() if rule.recorded and name not in left_out
        }
        values = {**sources, **{name: getattr(settings, name) for name in rules}}
        lines = [flags.as_flag(name, value) for name, value in values.items() if value is not None]
        self._check_is_run()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"Another run is writing to {self.path}.") from None
        with lock:
            if self.has_checkpoint():
                fixed = {
                    name: v for name, v in values.items() if name in sources or not rules[name].adjustable
                }
                self._check_same_run(fixed, type(settings), model)
            elif self.best.exists() or self.history.exists():
                raise InputError(
                    f"{self.path} has results but no checkpoint in last/, so it cannot resume. "
                    f"Choose another `run_dir`, with --init={self.path} to train on from its best model."
                )
            atomic.write_text(self.flags, "\n".join([f"{HEADER}{FORMAT_VERSION}", *lines]) + "\n")
            atomic.remove_drafts(self.path)
            yield

    def save_checkpoint(self, model: Any, progress: Progress) -> None:
        if not all(np.isfinite(local_value(weight)).all() for weight in model.weights_by_name().values()):
            raise InputError(f"The weights are not finite at step {progress.step}. Lower `learning_rate`.")
        presets.save(model, self.last, optimizer=optimizer_state(model), progress=asdict(progress))

    def resume(self, model: Any) -> Progress:
        """Restores the last checkpoint, if there is one, into a compiled model."""
        if not self.has_checkpoint():
            return Progress()
        presets.restore(self.last, "model", model.weights_by_name())
        presets.restore(self.last, "optimizer", optimizer_state(model))
        stored = presets.read_config(self.last)[1]
        for name in stored.keys() & model.calibrated_arguments:
            setattr(model, name, stored[name])
        step, best_score = (presets.read_number(self.last, f"progress/{name}") for name in asdict(Progress()))
        return Progress(int(step), best_score if self.has_best() else -math.inf)

    def stored_flags(self, kind: type[Settings]) -> dict[str, Any]:
        """Returns the run's flags, with the former values of those that came later."""
        return kind.former_values() | flags.read(flag_groups("train"), self.flags)

    def has_checkpoint(self) -> bool:
        return (self.last / presets.CONFIG).exists()

    def has_best(self) -> bool:
        return (self.best / presets.CONFIG).exists()

    def _check_is_run(self) -> None:
        atomic.check_writable(self.flags)
        if self.flags.exists():
            if (
                f"{HEADER}{FORMAT_VERSION}".encode()
                not in self.flags.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
            ):
                raise InputError(
                    f"{self.flags} is not a run's, or is in a format that this gcnma-pcgat cannot resume. "
                    "Choose another `run_dir`."
                )
        elif any(not path.name.startswith(".") for path in self.path.glob("*")):
            raise InputError(f"{self.path} holds files and is not a run folder. Choose another `run_dir`.")

    def _check_same_run(self, values: Mapping[str, Any], kind: type[Settings], model: Any) -> None:
        stored = {each.name: each.default for each in fields(kind)} | self.stored_flags(kind)
        if (name := presets.read_config(self.last)[0]) != type(model).__name__:
            raise InputError(
                f"{self.path} holds a run of a {name}. Choose another `run_dir`, or pass its `model`."
            )
        for name, value in values.items():
            if stored.get(name) != value:
                raise InputError(
                    f"{self.path} holds a run with {flags.as_flag(name, stored.get(name))}, not "
                    f"{flags.as_flag(name, value).partition('=')[2]}. "
                    "Choose another `run_dir`, or resume with its flags."
                )
