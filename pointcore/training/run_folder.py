"""A run's folder: `flags.cfg`, the presets `best/` and `last/`, and its figures."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from pointcore import atomic, presets
from pointcore.backend import local_value, named_weights, optimizer_state
from pointcore.errors import InputError
from pointcore.training.settings import flag_text

FORMAT_VERSION = 1
HEADER = "# gcnma-pcgat run, format "
FLAGS = "flags.cfg"
LOCK = ".lock"
# These may differ when a run resumes.
ADJUSTABLE = ("epochs", "checkpoint_every")
# What a flag was for the runs that do not list it.
UNLISTED = {"forward_weight": "1.0", "tail_weight": "0.0", "log_loss": "false"}


@dataclass
class Progress:
    step: int = 0
    best_score: float = -math.inf


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / presets.BEST
        self.last = path / "last"
        self.logs = path / "logs"
        self.history = path / "history.json"
        self.curves = path / "curves.png"

    @contextmanager
    def claim(self, flags: Mapping[str, Any]) -> Iterator[None]:
        """Holds the folder for one run, unless it belongs to something else, and records the flags."""
        atomic.check_writable(self.path / FLAGS)
        if not (self.path / FLAGS).exists() and any(not p.name.startswith(".") for p in self.path.glob("*")):
            raise InputError(f"{self.path} holds files and is not a run folder. Choose another `run_dir`.")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"Another run is writing to {self.path}.") from None
        with lock:
            texts = {name: flag_text(value) for name, value in flags.items() if value is not None}
            if self._has_checkpoint() or self.best.exists():
                self._check_same_run(texts)
            lines = [f"{HEADER}{FORMAT_VERSION}", *(f"--{name}={text}" for name, text in texts.items())]
            atomic.write_text(self.path / FLAGS, "\n".join(lines) + "\n")
            atomic.remove_drafts(self.path)
            yield

    def save_checkpoint(self, model: Any, progress: Progress) -> None:
        if not all(np.isfinite(local_value(weight)).all() for _, weight in named_weights(model)):
            raise InputError(f"The weights are not finite at step {progress.step}. Lower `learning_rate`.")
        presets.save(model, self.last, optimizer=optimizer_state(model), progress=asdict(progress))

    def resume(self, model: Any) -> Progress:
        """Restores the last checkpoint, if there is one, into a compiled model."""
        if not self._has_checkpoint():
            return Progress()
        presets.restore(self.last, "model", dict(named_weights(model)))
        presets.restore(self.last, "optimizer", optimizer_state(model))
        step, best_score = (presets.read_number(self.last, f"progress/{name}") for name in asdict(Progress()))
        return Progress(int(step), best_score)

    def _has_checkpoint(self) -> bool:
        return (self.last / presets.CONFIG).exists()

    def _check_same_run(self, texts: Mapping[str, str]) -> None:
        lines = (self.path / FLAGS).read_text(encoding="utf-8-sig").splitlines()
        if f"{HEADER}{FORMAT_VERSION}" not in lines:
            raise InputError(f"{self.path / FLAGS} is not in a format that this gcnma-pcgat can resume.")
        stored = dict(line[2:].partition("=")[::2] for line in lines if line.startswith("--"))
        stored = {name: text for name, text in UNLISTED.items() if name in texts} | stored
        for name in {**stored, **texts}:
            if name not in ADJUSTABLE and stored.get(name) != texts.get(name):
                raise InputError(
                    f"{self.path} holds a run with --{name}={stored.get(name, '')}, not "
                    f"{texts.get(name, 'its default')}. Choose another `run_dir`, or resume with its flags."
                )
