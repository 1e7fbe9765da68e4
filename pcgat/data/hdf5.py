"""The HDF5 releases of ModelNet, ScanObjectNN and ShapeNetPart."""

import functools
import re
import threading
from collections import Counter
from pathlib import Path

import numpy as np

from pcgat.data.catalogue import PART, SPLIT_NAMES, Catalogue, Shape, json_of, lines_of, numbered_parts
from pcgat.data.published import SCANOBJECTNN_CLASSES, SHAPENET_PART_COUNTS
from pcgat.parts import CategoryParts, as_category_parts
from pointcore.files.hdf5 import open_contained
from pointcore.io import reading
from pointcore.io.cloud import PointCloud
from pointcore.io.names import NORMAL
from pointcore.messages.errors import InputError

# ScanObjectNN keeps several versions of the same objects side by side. Papers report this one.
HARDEST = "objectdataset_augmentedrot_scale75"
KEYS = ("data", "normal", "pid")


def catalogue(files: list[Path], with_parts: bool) -> Catalogue:
    files = _one_version(files)
    folder, arrays = files[0].parent, _Arrays()
    splits: dict[str, list[Shape]] = {}
    for path in files:
        split = re.search("training|train|val|test", path.stem.lower())
        if not split:
            raise InputError(f"The name of {path} does not say whether it is train, val or test.")
        splits.setdefault(SPLIT_NAMES[split[0]], []).extend(
            Shape(f"{path}, cloud {row},", label, functools.partial(arrays.cloud, path, row))
            for row, label in enumerate(_labels(path, with_parts))
        )
    names = _names(files[0], 1 + max(shape.label for shapes in splits.values() for shape in shapes))
    parts = _parts(folder, names) if with_parts else ((), ())
    return Catalogue(names, splits, files, "y", *parts)


class _Arrays:
    """Holds one file in memory, since the releases are compressed across clouds and read in order."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.load = functools.lru_cache(2)(self._load)

    def cloud(self, path: Path, row: int) -> PointCloud:
        with self.lock:
            arrays = self.load(path)
        attributes = dict(zip(NORMAL, arrays["normal"][row].T, strict=True)) if "normal" in arrays else {}
        return PointCloud(
            arrays["data"][row, :, :3], attributes | ({PART: arrays["pid"][row]} if "pid" in arrays else {})
        )

    @staticmethod
    def _load(path: Path) -> dict[str, np.ndarray]:
        with reading(path), open_contained(path) as file:
            return {key: file[key][()] for key in KEYS if key in file}


def _one_version(files: list[Path]) -> list[Path]:
    files = [path for path in files if path.parent.name == "main_split"] or files
    if len({path.parent for path in files}) > 1:
        raise InputError(f"There are HDF5 files in several folders: name one, such as {files[0].parent}.")
    versions = {path.stem.partition("_")[2] for path in files if "objectdataset" in path.stem}
    if len(versions) > 1 and HARDEST not in versions:
        raise InputError(f"{files[0].parent} holds several versions of ScanObjectNN: keep one in a folder.")
    return [path for path in files if path.stem.endswith(HARDEST)] or files


def _labels(path: Path, with_parts: bool) -> list[int]:
    with reading(path), open_contained(path) as file:
        if missing := {"data", "label", *(["pid"] if with_parts else [])} - set(file):
            raise InputError(f"it has no array {min(missing)!r}.")
        labels, shape = file["label"][()].reshape(-1), file["data"].shape
        if len(shape) != 3 or shape[2] < 3 or shape[0] != len(labels) or not len(labels):
            raise InputError(f"'data' of shape {shape} does not go with {len(labels)} labels.")
        for key in KEYS[1:]:
            if key in file and file[key].shape[:2] != shape[:2]:
                raise InputError(
                    f"{key!r} of shape {file[key].shape} does not go with 'data' of shape {shape}."
                )
        return labels.astype(int).tolist()


def _names(file: Path, count: int) -> list[str]:
    if (listing := file.with_name("shape_names.txt")).exists():
        return lines_of(listing)
    if (listing := file.with_name("all_object_categories.txt")).exists():
        return [line.rsplit(maxsplit=1)[0] for line in lines_of(listing)]
    return list(SCANOBJECTNN_CLASSES) if "objectdataset" in file.stem else [str(n) for n in range(count)]


def _parts(folder: Path, names: list[str]) -> tuple[list[str], CategoryParts]:
    if (path := folder / "part_names.json").exists():
        named = json_of(path)
        with reading(path):
            labels = {part: f"{name}/{label}" for name in names for label, part in named[name].items()}
            groups = as_category_parts([sorted(named[name].values()) for name in names])
        return [labels[part] for part in sorted(labels)], groups
    if (path := folder / "overallid_to_catid_partid.json").exists():
        entries = json_of(path)
        with reading(path):
            return numbered_parts(names, list(Counter(category for category, _ in entries).values()))
    if len(names) != len(SHAPENET_PART_COUNTS):
        raise InputError(f"{folder} needs part_names.json, to say which parts each category has.")
    return numbered_parts(names, SHAPENET_PART_COUNTS)
