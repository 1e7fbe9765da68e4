"""Leica's PTX: scans one after another, each a header of ten lines and a full grid of rows."""

from pathlib import Path

import numpy as np

from pointcore.io import positional, records
from pointcore.io.cloud import PointCloud
from pointcore.io.decoding import decode, with_newlines
from pointcore.io.names import AXES, COLOUR, NORMAL
from pointcore.io.text.cells import parse
from pointcore.messages.errors import InputError

HEADER_LINES = 10
NAMES = (*AXES, "intensity", *COLOUR, *NORMAL)
WIDTHS = (3, 4, 7, 10)


def read(path: Path) -> PointCloud:
    """Returns all scans in their common frame. A direction that gave no return has NaN for coordinates."""
    content = with_newlines(decode(path.read_bytes())).encode().strip() + b"\n"
    ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1
    starts = np.concatenate([[0], ends])
    starts = np.append(starts[:-1][np.diff(starts) > 1], len(content))  # Of the lines that are not empty.
    scans: list[np.ndarray] = []
    line, lines = 0, len(starts) - 1
    while line < lines or not scans:
        first = min(line + HEADER_LINES, lines)
        count, transform = _header(content[starts[line] : starts[first]], len(scans) + 1)
        records.check_length(count, lines - first)
        line = first + count
        scans.append(_scan(content[starts[first] : starts[line]], transform) if count else np.empty((0, 3)))
    width = max(scan.shape[1] for scan in scans)
    table = np.vstack([np.pad(scan, ((0, 0), (0, width - scan.shape[1]))) for scan in scans])
    cloud = positional.named(NAMES[:width], list(table.T))
    if any(len(scan) and scan.shape[1] < width for scan in scans):
        cloud.notes += ("Some scans lack columns that others have, and get 0 there.",)
    return cloud


def _header(content: bytes, number: int) -> tuple[int, np.ndarray]:
    """The grid's size, then the scanner's position and axes, then a matrix that holds both again."""
    try:
        words = content.split()
        columns, rows, transform = int(words[0]), int(words[1]), np.array(words[14:], float).reshape(4, 4)
        if min(columns, rows) >= 0:
            return columns * rows, transform
    except (ValueError, IndexError):
        pass
    raise InputError(
        f"scan {number} lacks PTX's header of ten lines: if it is plain rows, rename it to .xyz."
    )


def _scan(content: bytes, transform: np.ndarray) -> np.ndarray:
    # A row without a return may leave out its colour, so the library is told the full width.
    table = parse(content, sep=r"\s+", names=NAMES, index_col=False, dtype=float, na_values=["", "nan"])
    held = table.notna().to_numpy()
    width = int(np.flatnonzero(held.any(axis=0)).max(initial=0)) + 1
    values = table.iloc[:, :width].to_numpy(na_value=0, copy=True)
    returned = values[:, :3].any(axis=1)
    if width not in WIDTHS or not held[returned, :width].all():
        raise InputError(
            "its rows must be x, y, z, intensity and perhaps a colour: it is cut short or damaged."
        )
    values[:, :3] = np.where(returned[:, None], values[:, :3] @ transform[:3, :3] + transform[3, :3], np.nan)
    if width == len(NAMES):
        values[:, -3:] = values[:, -3:] @ transform[:3, :3]
    return values
