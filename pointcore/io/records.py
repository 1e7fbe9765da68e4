"""Rows of fixed size, which PLY, PCD and NPY all store after their headers."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pointcore.io.cloud import PointCloud, is_text
from pointcore.messages.errors import InputError


def check_length(claimed: int, held: int) -> None:
    if claimed > held:
        raise InputError(
            f"it is cut short, or its header is wrong: that claims {claimed:,} rows, "
            f"and the file has room for {max(held, 0):,}. Copy or export it again."
        )


def field_names(cloud: PointCloud, longest: int | None = None) -> dict[str, str]:
    """Returns, for each column of numbers, a distinct name that a header of ASCII words can hold."""
    numbers = [name for name, values in cloud.columns().items() if not is_text(values)]
    return distinct({name: re.sub(r"[^!-~]+", "_", name or "_")[:longest] for name in numbers}, longest)


def distinct(
    words: Mapping[str, str], longest: int | None = None, key: Callable[[str], str] = str
) -> dict[str, str]:
    """Numbers the words whose keys repeat. A name that is already its own word keeps it."""
    chosen, taken = dict(words), set()
    for name in sorted(words, key=lambda name: words[name] != name):
        number = 1
        while key(chosen[name]) in taken:
            number += 1
            chosen[name] = f"{words[name][: longest and longest - 4]}_{number}"
        taken.add(key(chosen[name]))
    return chosen


def renamed(names: Mapping[str, str]) -> list[str]:
    """Returns a sentence for each column, of a mapping like `field_names`, whose field has another name."""
    return [f"{name!r} is written as {word!r}." for name, word in names.items() if word != name]


def pack(columns: Mapping[str, np.ndarray], dtype: np.dtype[Any]) -> bytes:
    """Returns the columns, in order, as the bytes of rows of that type."""
    return np.rec.fromarrays(list(columns.values()), dtype=dtype).tobytes()
