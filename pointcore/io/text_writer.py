"""Writing delimited text, with digits enough to read back exactly."""

import csv
import re
from pathlib import Path

import numpy as np

from pointcore.io import crs, positional
from pointcore.io.cloud import Stream
from pointcore.io.names import AXES
from pointcore.io.text import FORMULA

ROWS_AT_A_TIME = 65536


def write(path: Path, stream: Stream) -> list[str]:
    """CSV always has a header. PTS has a count and fixed columns. The rest have a header if they need one."""
    like, suffix = stream.like, path.suffix.lower()
    names = [*AXES, *(positional.scanner_columns(like) if suffix == ".pts" else like.attributes)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="," if suffix == ".csv" else " ", lineterminator="\n")
        if suffix == ".csv":
            writer.writerow(map(_inert, names))
        elif suffix == ".pts":
            writer.writerow([stream.count])
        elif not positional.suffices(like):
            writer.writerow(["#", *(_inert("_".join(name.split())) for name in names)])
        for chunk in stream.chunks:
            columns = chunk.columns()
            for start in range(0, len(chunk), ROWS_AT_A_TIME):
                cells = (_cells(columns[name][start : start + ROWS_AT_A_TIME]) for name in names)
                writer.writerows(zip(*cells, strict=True))
    return [name for name in like.attributes if name not in names] + [crs.LOST] * bool(like.crs)


def _cells(values: np.ndarray) -> list[object]:
    return list(map(_inert, values.tolist())) if values.dtype.kind == "U" else values.tolist()


def _inert(text: str) -> str:
    return f"'{text}" if re.match(FORMULA, text) else text
