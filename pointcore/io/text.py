"""XYZ text: a row of numbers for each point, under an optional line of column names."""

import csv
import re
from pathlib import Path

import numpy as np

from pointcore.errors import InputError
from pointcore.io.cloud import AXES, PointCloud

ROWS_AT_A_TIME = 65536


def read(path: Path) -> PointCloud:
    lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    lines = [line for line in lines if line]
    start = next((number for number, line in enumerate(lines) if _starts_with_number(line)), len(lines))
    if start == len(lines):
        return PointCloud(np.empty((0, 3)))
    table = np.loadtxt(lines[start:], delimiter=_delimiter(lines[start]), ndmin=2)
    width = table.shape[1]
    if width < len(AXES):
        raise InputError(f"a point needs three columns, but the rows have {width}.")
    names = _header(lines[:start], width) or [*AXES, *(f"column_{n + 1}" for n in range(len(AXES), width))]
    return PointCloud.from_columns(list(zip(names, table.T, strict=True)))


def write(path: Path, cloud: PointCloud) -> None:
    columns = cloud.columns()
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=" ", lineterminator="\n")
        if cloud.attributes:
            writer.writerow(["#", *("_".join(name.split()) for name in columns)])
        for start in range(0, len(cloud), ROWS_AT_A_TIME):
            chunks = (values[start : start + ROWS_AT_A_TIME].tolist() for values in columns.values())
            writer.writerows(zip(*chunks, strict=True))


def _starts_with_number(line: str) -> bool:
    return re.match(r"[-+]?(\.?\d|nan\b|inf\b)", line, re.IGNORECASE) is not None


def _delimiter(row: str) -> str | None:
    """Commas separate only where nothing else does, so that "1,5 2,5 3,5" is refused, not misread."""
    if ";" in row:
        return ";"
    return "," if "," in row and all(len(field.split()) <= 1 for field in row.split(",")) else None


def _header(lines: list[str], width: int) -> list[str] | None:
    """Returns the column names from the last leading line that has x, y and z among them."""
    for line in reversed(lines):
        line = line.lstrip("#/ ")
        names = [name.strip(' "') for name in line.split(_delimiter(line))]
        if set(AXES) <= {name.lower() for name in names}:
            if len(names) != width:
                raise InputError(f"the header names {len(names)} columns, but the rows have {width}.")
            return names
        if len(names) == width > len(AXES):
            raise InputError(f"the header {line!r} does not say which columns are x, y and z.")
    return None
