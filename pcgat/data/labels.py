"""The part labels on the points of a user's own files."""

import itertools
from pathlib import Path

import numpy as np

from pcgat.data.catalogue import PART
from pointcore import io
from pointcore.geometry.clouds import finite_rows
from pointcore.io.cloud import PointCloud, is_text
from pointcore.io.names import find
from pointcore.io.positional import UNNAMED
from pointcore.messages.errors import InputError
from pointcore.messages.progress import progress_bar

LABEL_NAMES = (PART, "label", "class", "classification", "segment_index")
MOST_PARTS = 1000


def number_parts(labels: dict[Path, int], categories: int) -> list[dict[int, int]]:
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


def label_column(cloud: PointCloud, path: Path) -> str:
    """Finds the labels by their name, or else in the last of a text file's unnamed columns."""
    named = [find(cloud.attributes, name) for name in LABEL_NAMES]
    unnamed = [name for name in cloud.attributes if name.startswith(UNNAMED)]
    column = next(filter(None, [*named, *unnamed[-1:]]), None)
    if column is None:
        raise InputError(f"{path} has no label on its points: no attribute {', '.join(LABEL_NAMES)}.")
    return column


def whole_labels(values: np.ndarray, path: Path) -> np.ndarray:
    if is_text(values):
        raise InputError(
            f"{path} has text such as {str(values[0])!r} for labels, which must be whole numbers."
        )
    wrong = values[~np.isfinite(values) | (values != np.round(values))]
    if wrong.size:
        raise InputError(f"{path} has the label {wrong[0]:g}, which is not a whole number.")
    return values.astype(np.int64)


def _labelled(path: Path) -> PointCloud:
    cloud = io.read(path)
    column, cloud = label_column(cloud, path), cloud.take(finite_rows(cloud.points))
    cloud.attributes[PART] = whole_labels(cloud.attributes.pop(column), path)
    return cloud


def read_parts(path: Path, numbering: dict[int, int]) -> PointCloud:
    cloud = _labelled(path)
    places = np.searchsorted(list(numbering), cloud.attributes[PART])
    cloud.attributes[PART] = np.array(list(numbering.values()))[places]
    return cloud
