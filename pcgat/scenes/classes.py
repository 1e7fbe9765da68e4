"""A scene's classes, each of which has a name and the codes that files give it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pointcore.io import classes as las
from pointcore.messages.errors import InputError

MOST_CLASSES = 256


class SceneClass(NamedTuple):
    """The first of its codes is the one that an output gets."""

    name: str
    codes: tuple[int, ...]


def parse_classes(texts: Sequence[str]) -> list[SceneClass]:
    """Reads each as "NAME:CODE+CODE", or as codes alone."""
    classes = []
    for text in texts:
        name, _, codes = str(text).rpartition(":")
        if not re.fullmatch(r"\d{1,9}(\+\d{1,9})*", codes):
            raise InputError(f"The class {text!r} must be a name and its codes, such as vegetation:5+3+4.")
        classes.append(SceneClass(name or codes, tuple(map(int, codes.split("+")))))
    names, numbers = (
        Counter(each.name for each in classes),
        Counter(code for each in classes for code in each.codes),
    )
    for kind, counts in (("name", names), ("code", numbers)):
        for repeated in (value for value, count in counts.items() if count > 1):
            raise InputError(f"`classes` has the {kind} {repeated} twice.")
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(f"There must be from 2 to {MOST_CLASSES} classes, not {len(classes)}.")
    return classes


def labels_by_code(classes: Sequence[SceneClass]) -> dict[int, int]:
    return {code: number for number, each in enumerate(classes) for code in each.codes}


def one_class_each(codes: Iterable[int], is_las: bool) -> list[str]:
    return [
        f"{las.NAMES[code]}:{code}" if is_las and code in las.NAMES else str(code) for code in sorted(codes)
    ]
