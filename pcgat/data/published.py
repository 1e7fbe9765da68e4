"""The text releases of ModelNet and ShapeNetPart, and what the published sets do not say of themselves."""

import functools
from pathlib import Path

from pcgat.data.catalogue import PART, SPLIT_NAMES, Catalogue, Shape, json_of, lines_of, numbered_parts
from pointcore import io
from pointcore.io.cloud import PointCloud
from pointcore.io.names import NORMAL
from pointcore.messages.errors import InputError

SCANOBJECTNN_CLASSES = (
    *("bag", "bin", "box", "cabinet", "chair", "desk", "display", "door"),
    *("shelf", "table", "bed", "pillow", "sink", "sofa", "toilet"),
)
SHAPENET_PART_COUNTS = (4, 2, 2, 4, 4, 3, 3, 2, 4, 2, 6, 2, 3, 3, 3, 3)
SHAPENET_CATEGORIES = "synsetoffset2category.txt"
MODELNET_NAMES = "modelnet*_shape_names.txt"


def modelnet_resampled(root: Path) -> Catalogue:
    """The release lists ModelNet10 beside ModelNet40, and the larger is taken."""
    listing = max(root.glob(MODELNET_NAMES))
    names = lines_of(listing)
    lists = {split: root / listing.name.replace("shape_names", split) for split in ("train", "test")}
    entries = {
        split: [(name.rpartition("_")[0], name) for name in lines_of(path)] for split, path in lists.items()
    }
    return _catalogue(root, names, names, entries, NORMAL)


def shapenet_text(root: Path, with_parts: bool) -> Catalogue:
    with io.reading(root / SHAPENET_CATEGORIES):
        names, folders = zip(*(line.split() for line in lines_of(root / SHAPENET_CATEGORIES)), strict=True)
        if len(names) != len(SHAPENET_PART_COUNTS):
            raise InputError(f"it must list ShapeNetPart's {len(SHAPENET_PART_COUNTS)} categories.")
    entries = {}
    for split in ("train", "val", "test"):
        listed = json_of(root / "train_test_split" / f"shuffled_{split}_file_list.json")
        entries[split] = [(Path(entry).parent.name, Path(entry).name) for entry in listed]
    found = _catalogue(root, list(names), list(folders), entries, (*NORMAL, PART))
    if with_parts:
        found.part_names, found.category_parts = numbered_parts(names, SHAPENET_PART_COUNTS)
    return found


def _catalogue(
    root: Path,
    names: list[str],
    folders: list[str],
    entries: dict[str, list[tuple[str, str]]],
    columns: tuple[str, ...],
) -> Catalogue:
    splits: dict[str, list[Shape]] = {SPLIT_NAMES[split]: [] for split in entries}
    files = []
    for split, listed in entries.items():
        for folder, stem in listed:
            path = root / folder / f"{stem}.txt"
            if folder not in folders:
                raise InputError(f"{path} is listed, but {folder!r} is an unknown category.")
            if not path.is_file():
                raise InputError(f"{path} is listed for {split}, but is missing.")
            read = functools.partial(_read, path, columns)
            splits[SPLIT_NAMES[split]].append(Shape(str(path), folders.index(folder), read))
            files.append(path)
    return Catalogue(names, splits, files, "y")


def _read(path: Path, columns: tuple[str, ...]) -> PointCloud:
    cloud = io.read(path)
    if len(cloud.attributes) != len(columns):
        raise InputError(f"{path} must have the columns x, y, z, {', '.join(columns)}.")
    return PointCloud(cloud.points, dict(zip(columns, cloud.attributes.values(), strict=True)))
