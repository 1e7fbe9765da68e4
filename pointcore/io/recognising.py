"""Telling a point cloud from any other file, by its head alone."""

import re
from pathlib import Path

from pointcore.io.arrays import npy
from pointcore.io.decoding import decode, with_newlines
from pointcore.io.names import AXES, axis_names
from pointcore.io.text.head import read_head
from pointcore.io.text.layout import NO_DATA, count_numbers, fields_of

HEAD_BYTES = 1 << 18


def is_las(path: Path) -> bool:
    return _head(path).startswith(b"LASF")


def is_ply(path: Path) -> bool:
    header, end, _ = _head(path).partition(b"end_header")
    counts = dict(re.findall(rb"[\r\n]\s*element\s+(\S+)\s+(\d+)", header))
    is_mesh = any(int(counts.get(element, 0)) for element in (b"face", b"tristrips"))
    return bool(end and re.match(rb"(\xef\xbb\xbf)?ply\s", header)) and b"vertex" in counts and not is_mesh


def is_pcd(path: Path) -> bool:
    header = re.match(rb"(?s)(\s*(#|VERSION)[^\n]*\n)*\s*FIELDS\s([^\n]*).*?\nDATA\s", _head(path))
    return header is not None and axis_names(header[3].decode("latin-1").split()) is not None


def is_npy(path: Path) -> bool:
    array = npy.mapped(path)
    if array.dtype.names:
        return axis_names(array.dtype.names) is not None
    return array.ndim == 2 and array.dtype.kind == "f" and len(AXES) <= array.shape[1] <= npy.WIDEST


def is_table(path: Path) -> bool:
    """Its header names the coordinates, or it has no header and its rows are all numbers."""
    content = _head(path)
    text = with_newlines(decode(content))
    head = read_head(text.rpartition("\n")[0] if len(content) == HEAD_BYTES else text)
    if head.names:
        return axis_names(head.names) is not None
    if head.layout is None:
        return head.counts == [0]
    rows = [fields_of(line, head.layout.delimiter) for line in head.rows if not NO_DATA.match(line)]
    return len(rows) > len(head.titles) and all(count_numbers(fields) == len(fields) for fields in rows)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)
