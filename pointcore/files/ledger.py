"""The record of what a folder's run made, so that it can resume and can tell its outputs from other files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pointcore.files import atomic

FORMAT_VERSION = 1
# In the output folder. It holds a small file for each output, so that no record waits for another.
FOLDER = ".gcnma-pcgat"


class Ledger:
    """The records of one output folder.

    Args:
        task: What makes the outputs.
        settings: All else that decides an output besides its input, as JSON can hold it.

    Each method's `sources` are an output's input, and then the neighbouring tiles that it read too.
    """

    def __init__(self, folder: Path, task: str, settings: dict[str, Any]) -> None:
        self.folder, self.task, self.settings = folder, task, json.loads(json.dumps(settings))

    def record(self, sources: Sequence[Path], target: Path, draft: Path, report: dict[str, Any]) -> None:
        """Notes a finished draft before it takes the target's place, so that no output lacks its record."""
        entry = {"format_version": FORMAT_VERSION, **self._made_from(sources), "output": _stamp(draft)}
        atomic.write_json(_entry_path(self.folder, target), entry | {"report": report})

    def report_of(self, sources: Sequence[Path], target: Path) -> dict[str, Any] | None:
        """Returns the target's report, if it is what this run would make of the source."""
        entry = _entry(self.folder, target)
        return entry["report"] if entry.items() >= self._made_from(sources).items() else None

    def _made_from(self, sources: Sequence[Path]) -> dict[str, Any]:
        return {
            "task": self.task,
            "settings": self.settings,
            "input": [each for path in sources for each in _stamp(path)],
        }


def made_by(task: str, path: Path, root: Path) -> bool:
    """Says whether a file is this task's output, from a run into some folder below `root`."""
    folders = (root / folder for folder in path.relative_to(root).parents[:-1])
    return any(_entry(folder, path).get("task") == task for folder in folders)


def _entry(folder: Path, target: Path) -> dict[str, Any]:
    """Returns a file's record, or nothing if it has none or has changed since."""
    try:
        entry = json.loads(_entry_path(folder, target).read_bytes())
        return (
            entry if entry["format_version"] == FORMAT_VERSION and entry["output"] == _stamp(target) else {}
        )
    except (KeyError, OSError, TypeError, ValueError):
        return {}


def _entry_path(folder: Path, target: Path) -> Path:
    return folder / FOLDER / f"{target.relative_to(folder)}.json"


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
