"""One file's turn in a run, which a worker in another process can take."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pointcore.files import atomic
from pointcore.files.jobs import FileJob, FileReport
from pointcore.files.ledger import Ledger
from pointcore.messages.errors import InputError
from pointcore.surveys.tiles import Tile

Outcome = Any  # A file's `FileReport`, or the `InputError` that it was refused with.


@dataclass(frozen=True)
class Work:
    """A file of a folder.

    Attributes:
        target, ledger: Its output and the output folder's records, for a task that writes clouds.
        tile: Its place in a survey, if it is part of one.
    """

    source: Path
    target: Path | None
    ledger: Ledger | None
    tile: Tile | None

    def stored(self) -> dict[str, Any] | None:
        """Returns the report of an earlier run that made the output, as this one would."""
        return self.ledger.report_of(self._sources, self.target) if self.ledger and self.target else None

    def absolute(self) -> "Work":
        """Returns the same work for a process with another working folder."""
        ledger = self.ledger and Ledger(self.ledger.folder.absolute(), self.ledger.task, self.ledger.settings)
        return Work(self.source.absolute(), self.target and self.target.absolute(), ledger, self.tile)

    def __call__(self, job: FileJob) -> Outcome:
        try:
            return self._run(job)
        except InputError as error:
            return InputError(str(error) if str(self.source) in str(error) else f"{self.source}: {error}")

    def _run(self, job: FileJob) -> FileReport:
        if self.ledger is None or self.target is None:
            return job(self.source, self.target)
        if (stored := self.stored()) is not None:
            fields: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
            }
            fields |= {"input": self.source, "output": self.target, "skipped": True}
            return job.report_type(**fields)
        atomic.remove_drafts_of(self.target)
        with atomic.replacing(self.target) as draft:
            report = job(self.source, draft, self.tile)
            self.ledger.record(
                self._sources, self.target, draft, asdict(report) | {"input": None, "output": None}
            )
        return replace(report, output=self.target)

    @property
    def _sources(self) -> list[Path]:
        return [self.source, *(other.path for other in (self.tile.neighbours if self.tile else ()))]
