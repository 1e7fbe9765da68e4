"""What a labelled data set holds, whatever its layout."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from pcgat.parts import CategoryParts
from pointcore.io import reading
from pointcore.io.cloud import PointCloud
from pointcore.messages.errors import InputError

TRAIN, VALIDATION, TEST = SPLITS = ("train", "validation", "test")
SPLIT_NAMES = {"train": TRAIN, "training": TRAIN, "val": VALIDATION, "validation": VALIDATION, "test": TEST}
# The attribute that holds each point's part.
PART = "part"
HELD_OUT_STRIDE = 8


@dataclass(frozen=True)
class Shape:
    """One example, not yet read.

    Attributes:
        source: Names it in messages.
        label: Its class or category.
        read: Returns the cloud, with the attribute `PART` if the data set has parts.
    """

    source: str
    label: int
    read: Callable[[], PointCloud]


@dataclass
class Catalogue:
    """A data set's names and examples.

    Attributes:
        names: Of the classes or categories.
        splits: The shapes of each split that the layout has.
        files: What they are read from.
        up_axis: Where the layout fixes it.
        part_names, category_parts: Empty unless the points have parts.
        part_values: The label of each part in the files, where that is not its number.
    """

    names: Sequence[str]
    splits: dict[str, list[Shape]]
    files: list[Path] = field(default_factory=list)
    up_axis: str | None = None
    part_names: Sequence[str] = ()
    category_parts: CategoryParts = ()
    part_values: Sequence[int] = ()

    def __post_init__(self) -> None:
        for shape in (shape for shapes in self.splits.values() for shape in shapes):
            if not 0 <= shape.label < len(self.names):
                raise InputError(
                    f"{shape.source} has label {shape.label}, outside 0 to {len(self.names) - 1}."
                )
        if not self.splits.get(VALIDATION):
            self._hold_out()

    def shapes(self, split: str) -> list[Shape]:
        if not self.splits.get(split):
            present = ", ".join(name for name in SPLITS if self.splits.get(name)) or "nothing"
            raise InputError(f"The data has no {split} shapes, only {present}.")
        return self.splits[split]

    def with_all_for_training(self) -> "Catalogue":
        """Returns a copy that trains on the validation shapes too."""
        return replace(self, splits=self.splits | {TRAIN: self.shapes(TRAIN) + self.splits[VALIDATION]})

    def read(self, shape: Shape) -> PointCloud:
        """Returns a shape's cloud, having checked its parts."""
        cloud = shape.read()
        if self.category_parts:
            foreign = np.setdiff1d(cloud.attributes[PART], self.category_parts[shape.label])
            if foreign.size:
                raise InputError(
                    f"{shape.source} has part {foreign[0]:g}, which no {self.names[shape.label]} has."
                )
            cloud.attributes[PART] = cloud.attributes[PART].astype(np.int32)
        return cloud

    def _hold_out(self) -> None:
        """Validates on every eighth training shape of each class, or on the last of two to seven."""
        shapes = self.splits.get(TRAIN, [])
        totals, seen = Counter(shape.label for shape in shapes), Counter[int]()
        self.splits |= {TRAIN: [], VALIDATION: []}
        for shape in shapes:
            seen[shape.label] += 1
            held_out = seen[shape.label] % np.clip(totals[shape.label], 2, HELD_OUT_STRIDE) == 0
            self.splits[VALIDATION if held_out else TRAIN].append(shape)


def lines_of(path: Path) -> list[str]:
    with reading(path):
        return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def json_of(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_text(encoding="utf-8-sig"))


def numbered_parts(names: Sequence[str], counts: Sequence[int]) -> tuple[list[str], CategoryParts]:
    """Returns part names and groups, where each category's parts follow the last one's."""
    starts = np.cumsum([0, *counts]).tolist()
    groups = tuple(tuple(range(start, end)) for start, end in pairwise(starts))
    return [f"{name}/{n}" for name, count in zip(names, counts, strict=True) for n in range(count)], groups
