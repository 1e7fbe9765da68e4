"""What an output may replace: an earlier file of its own kind, but never an input or anything else."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pointcore import io
from pointcore.files import atomic
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import InputError

PICTURE_STARTS = {
    ".png": rb"\x89PNG",
    ".jpg": rb"\xff\xd8\xff",
    ".jpeg": rb"\xff\xd8\xff",
    # A PDF may be anything. Ours ends with a note of the program that drew it.
    ".pdf": rb"%PDF(?s:.*)Matplotlib",
    ".svg": rb"(?s:.*)<svg",
}
SAVED_MODEL_FILES = re.compile(
    r"(saved_model|fingerprint|keras_metadata)\.pb|variables/variables\.(index|data-\d+-of-\d+)"
    r"|assets\.extra/tf_serving_warmup_requests"
)
# Bytes read from each end of a file to recognise it.
GLIMPSE = 1 << 16


@dataclass(frozen=True)
class Kind:
    """A kind of output.

    Attributes:
        name: For messages.
        check_path: Refuses a path that this kind cannot be written to.
        recognises: Says whether what is at a path is of this kind.
    """

    name: str
    check_path: Callable[[Path], None]
    recognises: Callable[[Path], bool]


def check(path: PathLike, kind: Kind, inputs: Iterable[PathLike] = ()) -> None:
    """Refuses, before any long work, an output that could not be written or would destroy something."""
    check_not_inputs([path], inputs)
    target = Path(path)
    kind.check_path(target)
    is_empty = target.is_file() and not target.stat().st_size
    is_special = not (target.is_file() or target.is_dir())  # Reading a pipe would wait for ever.
    if target.exists() and not is_empty and (is_special or not kind.recognises(target)):
        raise InputError(f"Cannot write {path}: it exists, and is not {kind.name}. Choose another name.")


def check_not_inputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuses an output that is an input under any name."""
    sources = {identity(Path(path)) for path in inputs if Path(path).exists()}
    for path in outputs:
        if Path(path).exists() and identity(Path(path)) in sources:
            raise InputError(f"Cannot write {path}: it is the input.")


def identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def report_with(key: str, name: str) -> Kind:
    """Returns the kind of our JSON files that have this key."""

    def check_path(path: Path) -> None:
        if path.suffix.lower() in {*io.READERS, *PICTURE_STARTS} - {".txt"}:
            raise InputError(f"Cannot write {path}: {name} is JSON, so give it the extension .json.")
        atomic.check_writable(path)

    def recognises(path: Path) -> bool:
        try:
            return b'"format_version"' in _glimpse(path) and key in json.loads(path.read_bytes())
        except (TypeError, ValueError):
            return False

    return Kind(name, check_path, recognises)


def _check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in PICTURE_STARTS:
        raise InputError(
            f"Cannot write {path}: a picture's extension must be one of {', '.join(PICTURE_STARTS)}."
        )
    atomic.check_writable(path)


def _is_picture(path: Path) -> bool:
    return re.match(PICTURE_STARTS[path.suffix.lower()], _glimpse(path)) is not None


def _is_saved_model(path: Path) -> bool:
    """An empty folder will do too."""
    if not path.is_dir():
        return False
    files = (
        each.relative_to(path).as_posix() for each in path.rglob("*") if each.is_symlink() or each.is_file()
    )
    is_marked = (path / "saved_model.pb").is_file() or not any(path.iterdir())
    return is_marked and all(map(SAVED_MODEL_FILES.fullmatch, files))


def _glimpse(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(GLIMPSE)
        file.seek(max(path.stat().st_size - GLIMPSE, len(start)))
        return start + file.read()


CLOUD = Kind("a point cloud", io.check_writable, io.holds_cloud)
PICTURE = Kind("a picture", _check_picture_path, _is_picture)
SAVED_MODEL = Kind(
    "a SavedModel", lambda path: atomic.check_writable(path / "saved_model.pb"), _is_saved_model
)
