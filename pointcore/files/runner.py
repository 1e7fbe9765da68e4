"""The one loop that takes any task through a file, or through a folder's files."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pointcore import io
from pointcore.files import atomic, outputs
from pointcore.files.atomic import PathLike
from pointcore.files.jobs import FileJob, FileReport
from pointcore.files.ledger import Ledger, made_by
from pointcore.files.listing import mirrored, shape_files
from pointcore.files.work import Outcome, Work
from pointcore.messages.errors import InputError
from pointcore.messages.progress import progress_bar
from pointcore.models.base import PresetModel
from pointcore.settings.fields import refuse
from pointcore.settings.files import FileSettings
from pointcore.surveys.cluster import on_cluster
from pointcore.surveys.tiles import find_tiles
from pointcore.tasks.registry import task_of

SUMMARY = outputs.report_with("files", "a list of predictions")


def run_files(
    model: PresetModel,
    input: PathLike,
    output: PathLike | None,
    settings: FileSettings,
    progress: bool = False,
    report: Callable[[Outcome], object] = lambda _: None,
) -> list[tuple[Path, Outcome]]:
    """Returns each file's output, or else its input, with what came of it.

    Every output is checked before any work. A bad file in a folder does not stop the rest.

    Args:
        output: None is a new name in the current folder, for a task that writes clouds.
        report: Receives each outcome as soon as it is ready.
    """
    root, task = Path(input), task_of(model)
    files = _files_under(root, output, task.name, settings) if root.is_dir() else [root]
    if settings.preview:
        if len(files) > 1:
            raise InputError(f"A preview shows one file, and {root} holds {len(files)}.")
        outputs.check(settings.preview, outputs.PICTURE, files)
    is_survey = len(files) > 1  # One bar then covers all the files.
    job = task.file_job(model, settings, len(files), progress and not is_survey)
    if not (job.formats and root.is_dir()):
        refuse(["overwrite"] * settings.overwrite, "a single output, which replaces a file of its own kind")
    if output and not job.formats:
        outputs.check(output, SUMMARY, files)

    if root.is_dir():
        works, done = _folder_work(model, job, files, root, output, settings), {}
        with progress_bar("Files", len(files), "file", progress and is_survey) as bar:
            for source, outcome in _outcomes(model, job, works, settings):
                done[source] = outcome
                bar.update()
                with bar.external_write_mode():
                    report(outcome)
        outcomes = [(works[source].target or source, done[source]) for source in files]
    else:
        refuse(
            [name for name in ("tiles", "workers", "scheduler") if getattr(settings, name, None)],
            "a single file",
        )
        target = _single_target(root, output, job) if job.formats else None
        outcomes = [(target or root, job(root, target))]
        report(outcomes[0][1])
    if output and not job.formats:
        found = {str(path): each for path, each in outcomes if isinstance(each, FileReport)}
        if found:
            atomic.write_json(output, {"format_version": 1, **job.summary(found)})
    return outcomes


def _folder_work(
    model: PresetModel, job: FileJob, files: list[Path], root: Path, output: PathLike | None, settings: Any
) -> dict[Path, Work]:
    if not job.formats:
        return {source: Work(source, None, None, None) for source in files}
    folder = Path(output or atomic.unused_path(root.resolve().name + job.ending, ""))
    targets = mirrored(files, root, folder, job.formats)
    outputs.check_not_inputs(targets.values(), targets)
    recorded = {name: getattr(settings, name) for name, rule in settings.rules().items() if rule.recorded}
    ledger, tiles = Ledger(folder, model.task, recorded | {"model": model.fingerprint()}), {}
    if getattr(settings, "tiles", False):
        tiles = find_tiles(
            files, job.cutting.buffer, job.cutting.least_buffer, settings.columns, settings.crs
        )
    works = {source: Work(source, target, ledger, tiles.get(source)) for source, target in targets.items()}
    for source, target in targets.items():
        if works[source].stored() is None:
            if target.exists() and not settings.overwrite:
                raise InputError(
                    f"Cannot write {target}: it exists, and was not made from {source} as that is now with "
                    "these settings. Choose another --output, or add --overwrite."
                )
            atomic.check_writable(target)
    return works


def _outcomes(
    model: PresetModel, job: FileJob, works: dict[Path, Work], settings: FileSettings
) -> Iterator[tuple[Path, Outcome]]:
    is_shared = settings.workers or settings.scheduler
    remote = {
        source: work.absolute() for source, work in works.items() if is_shared and work.stored() is None
    }
    yield from ((source, work(job)) for source, work in works.items() if source not in remote)
    for source, outcome in on_cluster(model, settings, len(works), remote) if remote else ():
        is_report = isinstance(outcome, FileReport)
        yield source, replace(outcome, input=source, output=works[source].target) if is_report else outcome


def _files_under(root: Path, output: PathLike | None, task: str, settings: FileSettings) -> list[Path]:
    """Lists each file once, under its own name if it has links too, and leaves out this task's outputs."""
    home, folder = root.resolve(), Path(output or root).resolve()
    inside = folder != home and folder.is_relative_to(home)
    files = [
        path
        for path in shape_files(root, settings.columns)
        if not (inside and path.resolve().is_relative_to(folder)) and not made_by(task, path, root)
    ]
    if not files:
        raise InputError(f"{root} holds nothing but outputs.")
    once: dict[Path, Path] = {}
    for path in sorted(files, key=lambda path: path.resolve() != home / path.relative_to(root)):
        once.setdefault(path.resolve(), path)
    return sorted(once.values(), key=Path.as_posix)


def _single_target(source: Path, output: PathLike | None, job: FileJob) -> Path:
    target = Path(
        output or atomic.unused_path(source.stem + job.ending, io.output_suffix(source, job.formats))
    )
    outputs.check(target, outputs.CLOUD, [source])
    if target.suffix.lower() not in job.formats:
        raise InputError(f"Cannot write {target}: the result needs one of {', '.join(sorted(job.formats))}.")
    return target
