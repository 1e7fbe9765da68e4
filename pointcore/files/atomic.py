"""Files that appear whole or not at all."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pointcore.messages.errors import InputError

PathLike = str | os.PathLike[str]
DRAFT_PREFIX = ".partial-"


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a draft's path, and moves the draft onto `path` if the block ends without an error."""
    if Path(path).name.startswith(DRAFT_PREFIX):  # An outer block will move it.
        yield Path(path)
        return
    with _draft_for(path) as (draft, target):
        yield draft
        _flush(draft)
        draft.replace(target)


@contextmanager
def replacing_folder(path: PathLike) -> Iterator[Path]:
    """As `replacing`. A folder cannot move onto another, so the old one steps aside first."""
    with _draft_for(path) as (draft, target), _draft_for(path) as (old, _):
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        try:
            if target.exists():
                target.rename(old)
            draft.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


@contextmanager
def _draft_for(path: PathLike) -> Iterator[tuple[Path, Path]]:
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{_draft_stem(target)}{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield draft, target
    except OSError as error:
        if isinstance(error.__cause__, OSError):  # An inner draft has named its file.
            raise
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink(missing_ok=True)


def _draft_stem(target: Path) -> str:
    return f"{DRAFT_PREFIX}{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]}-"


def remove_drafts_of(path: Path) -> None:
    """Removes what a killed process left of one file."""
    target = path.resolve()
    for draft in target.parent.glob(f"{_draft_stem(target)}*"):
        draft.unlink(missing_ok=True)


def _flush(file: Path) -> None:
    with file.open("rb+") as written:
        os.fsync(written.fileno())


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: PathLike, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def unused_path(stem: str, suffix: str) -> Path:
    """A name that the user did not choose must not replace a file."""
    path, number = Path(stem + suffix), 1
    while os.path.lexists(path):
        number += 1
        path = Path(f"{stem}_{number}{suffix}")
    return path


def remove_drafts(folder: Path) -> None:
    """Removes what a killed process left. Nothing else may be writing under `folder`."""
    for draft in folder.rglob(f"{DRAFT_PREFIX}*"):
        draft.unlink()


def check_writable(path: PathLike) -> None:
    """Refuses, before any long work, a path that `replacing` could not write."""
    target = Path(path).resolve()
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")
