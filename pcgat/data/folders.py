"""A folder of files for each class or category: a user's own data, and ModelNet's meshes."""

import functools
import itertools
from pathlib import Path

import numpy as np

from pcgat.data.catalogue import PART, SPLIT_NAMES, TRAIN, Catalogue, Shape
from pointcore import io
from pointcore.clouds import finite_rows
from pointcore.errors import InputError
from pointcore.io.cloud import PointCloud
from pointcore.io.folders import SHAPE_SUFFIXES, files_under, visible_folders
from pointcore.io.mesh import read_cloud_or_mesh
from pointcore.io.positional import UNNAMED
from pointcore.progress import progress_bar

LABEL_NAMES = (PART, "label", "scalar_label", "class", "classification", "segment_index")
MOST_PARTS = 1000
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
    numbering = _number_parts(labels, len(names)) if with_parts else []
    splits: dict[str, list[Shape]] = {}
    for path, label in labels.items():
        read = functools.partial(_read_parts, path, numbering[label]) if with_parts else None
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


def _number_parts(labels: dict[Path, int], categories: int) -> list[dict[int, int]]:
    """Gives each label value of each category a part number of its own."""
    values: list[set[int]] = [set() for _ in range(categories)]
    with progress_bar("Reading labels", len(labels), "file", leave=False) as bar:
        for path, category in labels.items():
            values[category].update(np.unique(_labelled(path).attributes[PART]).tolist())
            if len(values[category]) > MOST_PARTS:
                raise InputError(f"{path} takes its category past {MOST_PARTS} different labels.")
            bar.update()
    numbers = itertools.count()
    return [{value: next(numbers) for value in sorted(own)} for own in values]


def _labelled(path: Path) -> PointCloud:
    """Finds the labels by their name, or else in the last of a text file's unnamed columns."""
    cloud = io.read(path)
    by_name = {name.lower(): name for name in cloud.attributes}
    unnamed = [name for name in cloud.attributes if name.startswith(UNNAMED)]
    column = next(
        (by_name[name] for name in LABEL_NAMES if name in by_name), unnamed[-1] if unnamed else None
    )
    if column is None:
        raise InputError(f"{path} has no label on its points: no attribute {', '.join(LABEL_NAMES)}.")
    cloud = cloud.take(finite_rows(cloud.points))
    values = cloud.attributes.pop(column)
    if values.dtype.kind == "U":
        raise InputError(
            f"{path} has text such as {str(values[0])!r} for labels, which must be whole numbers."
        )
    wrong = values[~np.isfinite(values) | (values != np.round(values))]
    if wrong.size:
        raise InputError(f"{path} has the label {wrong[0]:g}, which is not a whole number.")
    cloud.attributes[PART] = values.astype(np.int64)
    return cloud


def _read_parts(path: Path, numbering: dict[int, int]) -> PointCloud:
    cloud = _labelled(path)
    cloud.attributes[PART] = np.array(list(numbering.values()))[
        np.searchsorted(list(numbering), cloud.attributes[PART])
    ]
    return cloud
