"""A folder of files for each class or category: a user's own data, and ModelNet's meshes."""

import functools
from pathlib import Path

from pcgat.data.catalogue import SPLIT_NAMES, TRAIN, Catalogue, Shape
from pcgat.data.labels import number_parts, read_parts
from pointcore.files.listing import SHAPE_SUFFIXES, files_under, visible_folders
from pointcore.io.mesh import read_cloud_or_mesh
from pointcore.messages.errors import InputError

LISTS = (".txt", ".csv")


def catalogue(root: Path, with_parts: bool) -> Catalogue:
    """Reads `class/file`, `class/split/file` or `split/class/file`. With parts, the class is optional."""
    files = files_under(root, SHAPE_SUFFIXES)
    classes = _class_folders(root)
    places = {path: _place(path.relative_to(root)) for path in files}
    if classes:  # Lists and notes often lie beside the class folders.
        places = {
            path: place for path, place in places.items() if place[1] or path.suffix.lower() not in LISTS
        }
    if not places:
        raise InputError(f"{root} holds no clouds or meshes ({', '.join(SHAPE_SUFFIXES)}).")
    for path, (_, name) in places.items():
        if name is None and (classes or not with_parts):
            raise InputError(f"{path} is not in a folder that names its class.")
    for name in sorted(set(classes) - {name for _, name in places.values()}):
        raise InputError(
            f"The class folder {classes[name]} holds no clouds or meshes ({', '.join(SHAPE_SUFFIXES)})."
        )

    names = sorted(classes) or ["shape"]
    labels = {path: names.index(name or "shape") for path, (_, name) in places.items()}
    numbering = number_parts(labels, len(names)) if with_parts else []
    splits: dict[str, list[Shape]] = {}
    for path, label in labels.items():
        read = functools.partial(read_parts, path, numbering[label]) if with_parts else None
        shape = Shape(str(path), label, read or functools.partial(read_cloud_or_mesh, path))
        splits.setdefault(places[path][0], []).append(shape)
    is_modelnet = all(path.suffix == ".off" and path.parent.name in SPLIT_NAMES for path in labels)
    part_names = [f"{names[label]}/{value}" for label, parts in enumerate(numbering) for value in parts]
    groups = tuple(tuple(parts.values()) for parts in numbering)
    values = [value for parts in numbering for value in parts]
    return Catalogue(names, splits, list(labels), "z" if is_modelnet else None, part_names, groups, values)


def _class_folders(root: Path) -> dict[str, Path]:
    found = {}
    for folder in visible_folders(root):
        for child in visible_folders(folder) if folder.name.lower() in SPLIT_NAMES else [folder]:
            found[child.name] = child
    return found


def _place(relative: Path) -> tuple[str, str | None]:
    """Returns a file's split and class."""
    folders = relative.parts[:-1]
    split = next((SPLIT_NAMES[name.lower()] for name in folders if name.lower() in SPLIT_NAMES), TRAIN)
    return split, next((name for name in folders if name.lower() not in SPLIT_NAMES), None)
