"""Finding the files of a data set."""

from collections.abc import Collection
from pathlib import Path

from pointcore.errors import InputError
from pointcore.io import FORMATS
from pointcore.io.mesh import MESH_SUFFIXES

HDF5_SUFFIXES = (".h5", ".hdf5")
SHAPE_SUFFIXES = tuple(sorted({*FORMATS, *MESH_SUFFIXES}))
# Text that often lies beside the data.
NOTES = {"readme.txt", "license.txt", "licence.txt", "notice.txt", "copying.txt", "licenses", "licences"}


def files_under(path: Path, suffixes: Collection[str]) -> list[Path]:
    """Returns a folder's files at any depth, in order and without hidden ones; or the file itself."""
    if not path.exists():
        raise InputError(f"Cannot read {path}: no such file or folder.")
    found = [path] if path.is_file() else sorted(_walk(path), key=Path.as_posix)
    return [file for file in found if file.suffix.lower() in suffixes]


def visible_folders(path: Path) -> list[Path]:
    return sorted(child for child in path.iterdir() if child.is_dir() and not _hidden(child))


def _walk(folder: Path) -> list[Path]:
    files = [child for child in folder.iterdir() if child.is_file() and not _hidden(child)]
    return files + [file for child in visible_folders(folder) for file in _walk(child)]


def _hidden(path: Path) -> bool:
    return path.name.startswith((".", "__MACOSX")) or path.name.lower() in NOTES
