"""Reading and writing point clouds. The format follows the file's extension."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.errors import InputError
from pointcore.io import ply, text
from pointcore.io.cloud import PointCloud

FORMATS: dict[str, ModuleType] = {".ply": ply, ".txt": text, ".xyz": text}


def read(path: PathLike) -> PointCloud:
    """Returns every row of a file, invalid ones included."""
    path = Path(path)
    with reading(path):
        return _format_of(path).read(path)


def write(path: PathLike, cloud: PointCloud) -> None:
    """Writes a cloud. The file appears whole or not at all."""
    check_writable(path)
    with atomic.replacing(path) as draft:
        _format_of(Path(path)).write(draft, cloud)


def check_writable(path: PathLike) -> None:
    try:
        _format_of(Path(path))
    except InputError as error:
        raise InputError(f"Cannot write {path}: {error}") from None
    atomic.check_writable(path)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Reports whatever a format's library raises as one line that names the file."""
    if not path.is_file():
        raise InputError(f"Cannot read {path}: {'it is a folder' if path.is_dir() else 'no such file'}.")
    try:
        yield
    except Exception as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _format_of(path: Path) -> ModuleType:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"the extension must be one of {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]
