"""What a task does to one file, and what it says of that."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from pointcore.surveys.pieces import Cutting
from pointcore.surveys.tiles import Tile


@dataclass(frozen=True, kw_only=True)
class FileReport:
    """What came of one file. A subclass's fields must be ones that JSON can hold.

    Attributes:
        output: The cloud that was written, if any.
        lost: What its format cannot hold.
        notes: What was assumed, dropped or renamed, a sentence each.
        skipped: An earlier run had made the output, and this is that run's report.
    """

    input: Path
    output: Path | None = None
    lost: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    skipped: bool = False

    def results(self) -> list[str]:
        """Returns the lines that say what the task found or made."""
        raise NotImplementedError

    def lines(self) -> list[str]:
        if self.skipped:
            return [f"Skipped {self.input}: {self.output} was made from it with these settings"]
        lost = [f"The format of {self.output.name} cannot hold {', '.join(self.lost)}"] if self.output else []
        return [*self.results(), *lost * bool(self.lost), *self.notes]


class FileJob(Protocol):
    """A task's work on files, with one model and one set of settings.

    Attributes:
        ending: What an output's name gains by default, such as "_dense".
        formats: The extensions that it can write. With none, `output` is a JSON file of the `summary`.
        report_type: What it returns.
        cutting: How it wants a scan cut. By default, not at all.
    """

    ending: str
    formats: Collection[str]
    report_type: type[FileReport]
    cutting: Cutting = Cutting(math.inf, 0)

    def __call__(self, source: Path, target: Path | None, tile: Tile | None = None) -> FileReport:
        """Does one file, and draws the preview if the settings name one."""

    def summary(self, reports: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the JSON output, with an entry for each path under "files", for a job with no `formats`."""
        return {}
