"""Rows of fixed size, which PLY, PCD and NPY all store after their headers."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pointcore.errors import InputError
from pointcore.io.cloud import PointCloud


def check_length(claimed: int, held: int) -> None:
    if claimed > held:
        raise InputError(
            f"it is cut short, or its header is wrong: that claims {claimed:,} rows, "
            f"and the file has room for {max(held, 0):,}."
        )


def header_text(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(1 << 16).decode("latin-1")


def field_names(cloud: PointCloud, longest: int | None = None) -> dict[str, str]:
    """Returns, for each column of numbers, a distinct name that a header of ASCII words can hold."""
    names: dict[str, str] = {}
    for name, values in cloud.columns().items():
        if values.dtype.kind != "U":
            word = base = re.sub(r"[^!-~]+", "_", name or "_")[:longest]
            number = 1
            while word in names.values():
                number += 1
                word = f"{base[: longest and longest - 4]}_{number}"
            names[name] = word
    return names


def renamed(names: Mapping[str, str]) -> list[str]:
    """Returns a sentence for each column, of a mapping like `field_names`, whose field has another name."""
    return [f"{name!r} is written as {word!r}." for name, word in names.items() if word != name]


def pack(columns: Mapping[str, np.ndarray], dtype: np.dtype[Any]) -> bytes:
    """Returns the columns, in order, as the bytes of rows of that type."""
    return np.rec.fromarrays(list(columns.values()), dtype=dtype).tobytes()
