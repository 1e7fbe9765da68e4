"""Finding the files of a data set."""

from collections.abc import Collection, Sequence
from pathlib import Path

from pointcore.io import READERS, WRITERS, is_other_data, read
from pointcore.messages.errors import InputError

HDF5_SUFFIXES = (".h5", ".hdf5")
SHAPE_SUFFIXES = tuple(sorted(READERS))
# Text that often lies beside the data.
NOTES = {"readme.txt", "license.txt", "licence.txt", "notice.txt", "copying.txt", "licenses", "licences"}
# These are notes too, unless they hold a cloud.
TABLES = {"manifest.csv", "metadata.csv", "labels.csv", "index.csv"}


def files_under(path: Path, suffixes: Collection[str], columns: Sequence[str] | None = None) -> list[Path]:
    """Returns a folder's files at any depth, in order and without hidden ones; or the file itself."""
    if not path.exists():
        raise InputError(f"Cannot read {path}: no such file or folder.")
    if path.is_file():
        return [path] if path.suffix.lower() in suffixes else []
    found = (file for file in _walk(path) if file.suffix.lower() in suffixes)
    # Weights and other arrays share their extensions with clouds.
    return sorted((file for file in found if not is_other_data(file, columns)), key=Path.as_posix)


def shape_files(path: Path, columns: Sequence[str] | None = None) -> list[Path]:
    """Returns the clouds and meshes under a folder, or the file itself."""
    files = [path] if path.is_file() else files_under(path, SHAPE_SUFFIXES, columns)
    if not files:
        raise InputError(f"{path} holds no clouds or meshes ({', '.join(SHAPE_SUFFIXES)}).")
    return files


def mirrored(
    files: list[Path], root: Path, folder: Path, kept: Collection[str] = WRITERS
) -> dict[Path, Path]:
    """Returns each file's place under another folder. Unless its extension is to be kept, it gains ".ply"."""
    places = {path: folder / path.relative_to(root) for path in files}
    taken = set(places.values())
    for path, place in places.items():
        if path.suffix.lower() not in kept:
            while place in taken:
                place = place.with_name(f"{place.name}.ply")
            taken.add(place)
            places[path] = place
    return places


def visible_folders(path: Path, above: Sequence[Path] = ()) -> list[Path]:
    """Leaves out a link that leads back to this folder, or to one of the resolved folders `above` it."""
    trail = (*above, path.resolve())
    folders = (child for child in path.iterdir() if child.is_dir() and not _hidden(child))
    return sorted(
        child for child in folders if not any(each.is_relative_to(child.resolve()) for each in trail)
    )


def _walk(folder: Path, above: Sequence[Path] = ()) -> list[Path]:
    files = [child for child in folder.iterdir() if child.is_file() and not _hidden(child)]
    for child in visible_folders(folder, above):
        files += _walk(child, (*above, folder.resolve()))
    return files


def _hidden(path: Path) -> bool:
    return path.name.startswith((".", "__MACOSX")) or path.name.lower() in NOTES or _is_table(path)


def _is_table(path: Path) -> bool:
    if path.name.lower() in TABLES:
        try:
            read(path)
        except InputError:
            return True
    return False
