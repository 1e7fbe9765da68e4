"""The one loop that takes any task through a file, or through a folder's files."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pointcore import io
from pointcore.files import atomic, outputs
from pointcore.files.atomic import PathLike
from pointcore.files.jobs import FileJob, FileReport
from pointcore.files.ledger import Ledger, made_by
from pointcore.files.listing import mirrored, shape_files
from pointcore.messages.errors import InputError
from pointcore.models.base import PresetModel
from pointcore.settings.fields import refuse
from pointcore.settings.files import FileSettings
from pointcore.tasks.registry import task_of

SUMMARY = outputs.report_with("files", "a list of predictions")

Outcome = Any  # A file's `FileReport`, or the `InputError` that it was refused with.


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
    job = task.file_job(model, settings, len(files), progress)
    if not (job.formats and root.is_dir()):
        refuse(["overwrite"] * settings.overwrite, "a single output, which replaces a file of its own kind")

    targets: dict[Path, Path] = {}
    ledger = None
    if not job.formats:
        if output:
            outputs.check(output, SUMMARY, files)
    elif root.is_dir():
        folder = Path(output or atomic.unused_path(root.resolve().name + job.ending, ""))
        targets = mirrored(files, root, folder, job.formats)
        recorded = {name: getattr(settings, name) for name, rule in settings.rules().items() if rule.recorded}
        ledger = Ledger(folder, task.name, recorded | {"model": model.fingerprint()})
        _check_folder(targets, ledger, settings.overwrite)
    else:
        targets = {root: _single_target(root, output, job)}

    outcomes = []
    for source in files:
        try:
            outcome: Outcome = _run_one(job, source, targets.get(source), ledger)
        except InputError as error:
            if not root.is_dir():
                raise
            outcome = error if str(source) in str(error) else InputError(f"{source}: {error}")
        outcomes.append((targets.get(source, source), outcome))
        report(outcome)
    if output and not job.formats:
        found = {str(path): each for path, each in outcomes if isinstance(each, FileReport)}
        if found:
            atomic.write_json(output, {"format_version": 1, **job.summary(found)})
    return outcomes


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


def _check_folder(targets: dict[Path, Path], ledger: Ledger, overwrite: bool) -> None:
    outputs.check_not_inputs(targets.values(), targets)
    for source, target in targets.items():
        if ledger.report_of(source, target) is None:
            if target.exists() and not overwrite:
                raise InputError(
                    f"Cannot write {target}: it exists, and was not made from {source} as that is now with "
                    "these settings. Choose another --output, or add --overwrite."
                )
            atomic.check_writable(target)


def _run_one(job: FileJob, source: Path, target: Path | None, ledger: Ledger | None) -> FileReport:
    if ledger is None or target is None:
        return job(source, target)
    if (stored := ledger.report_of(source, target)) is not None:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
        }
        fields |= {"input": source, "output": target, "skipped": True}
        return job.report_type(**fields)
    with atomic.replacing(target) as draft:
        report = job(source, draft)
        ledger.record(source, target, draft, asdict(report) | {"input": None, "output": None})
    return replace(report, output=target)
