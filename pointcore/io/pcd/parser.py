"""PCD's header and fields, in ASCII, binary or compressed. The package gives them their meaning."""

import re
import struct
from contextlib import suppress
from itertools import accumulate, chain, islice
from typing import Any, NamedTuple

import numpy as np

from pointcore.io import records, rows
from pointcore.io.names import axis_names
from pointcore.messages.errors import InputError

PACKED_NAMES = ("rgb", "rgba")
PADDING = "_"
DEFAULT_VIEWPOINT = (0, 0, 0, 1, 0, 0, 0)
TYPES = ("I1", "I2", "I4", "I8", "U1", "U2", "U4", "U8", "F2", "F4", "F8")
LZF_BEST_RATIO = 100
Header = dict[str, list[str]]


class Field(NamedTuple):
    name: str
    type: np.dtype[Any]
    width: int

    @property
    def bytes(self) -> int:
        return self.type.itemsize * self.width

    @property
    def is_packed_colour(self) -> bool:
        return self.name in PACKED_NAMES and self.type.itemsize == self.bytes == 4


# Each field's `(points, width)` values, and notes.
Data = tuple[list[np.ndarray], tuple[str, ...]]


class File(NamedTuple):
    """`tables` has each field's `(points, width)` values. A packed colour's are its bits."""

    fields: list[Field]
    tables: list[np.ndarray]
    notes: tuple[str, ...]
    viewpoint: np.ndarray | None


def parse(content: rows.Content) -> File:
    lines, offset = rows.header_of(content, "DATA")
    header = {key.upper(): words for key, *words in lines if words}
    fields, count = _fields(header), _count(header)
    encoding = header.get("DATA", [""])[0].lower()
    if encoding not in ENCODINGS:
        raise InputError(f"its DATA must be one of {', '.join(ENCODINGS)}. Export it again.")
    room = (len(content) - offset + 1) * (LZF_BEST_RATIO if encoding == "binary_compressed" else 1)
    records.check_length(max(count, 1), max(room, len(content)) // sum(field.width for field in fields))
    return File(fields, *ENCODINGS[encoding](content, offset, fields, count), _viewpoint(header))


def _fields(header: Header) -> list[Field]:
    """The oldest versions say COLUMNS, and have only floats."""
    names = header.get("FIELDS") or header.get("COLUMNS", [])
    defaults = {"TYPE": "F", "SIZE": "4", "COUNT": "1"}
    kinds, sizes, widths = (header.get(key, [value] * len(names)) for key, value in defaults.items())
    if not 0 < len(names) == len(kinds) == len(sizes) == len(widths):
        raise InputError("its FIELDS, SIZE, TYPE and COUNT do not match. Correct them, or export it again.")
    fields = []
    for name, kind, size, width in zip(names, kinds, sizes, map(rows.count_of, widths), strict=True):
        if kind.upper() + size not in TYPES:
            raise InputError(f"PCD has no TYPE {kind!r} of SIZE {size!r}. Correct it, or export it again.")
        fields += [Field(name, np.dtype(f"<{kind.lower()}{size}"), width)] * bool(width)
    if not fields:
        raise InputError("every COUNT is 0. Correct them, or export it again.")
    return fields


def _count(header: Header) -> int:
    if "POINTS" in header:
        return rows.count_of(header["POINTS"][0])
    return rows.count_of(header.get("WIDTH", [""])[0]) * rows.count_of(header.get("HEIGHT", ["1"])[0])


def _viewpoint(header: Header) -> np.ndarray | None:
    if "VIEWPOINT" not in header:
        return None
    pose = rows.table([" ".join(header["VIEWPOINT"])])[0]
    if len(pose) != len(DEFAULT_VIEWPOINT):
        raise InputError("its VIEWPOINT must have 7 numbers. Correct or remove that line.")
    return None if tuple(pose) == DEFAULT_VIEWPOINT else pose


def _binary(content: rows.Content, offset: int, fields: list[Field], count: int) -> Data:
    records.check_length(count, (len(content) - offset) // sum(field.bytes for field in fields))
    dtype = np.dtype([(str(n), field.type, (field.width,)) for n, field in enumerate(fields)])
    table = np.frombuffer(content, dtype, count, offset)
    return [table[str(n)] for n in range(len(fields))], rows.surplus_bytes(content, offset + table.nbytes)


def _compressed(content: rows.Content, offset: int, fields: list[Field], count: int) -> Data:
    """The fields follow one another, each with a point's values together. PCL leaves out the padding."""
    import lzf

    packed, size = struct.unpack("<II", content[offset : offset + 8].ljust(8, b"\0"))
    if size != count * sum(field.bytes for field in fields):
        fields = [field._replace(width=0) if field.name == PADDING else field for field in fields]
    data = b"" if size == 0 else None
    if 0 < size <= LZF_BEST_RATIO * min(packed, len(content)):
        with suppress(ValueError):
            data = lzf.decompress(content[offset + 8 : offset + 8 + packed], size)
    if data is None or len(data) != count * sum(field.bytes for field in fields):
        raise InputError("its compressed data is cut short, or is not what its header says. Copy it again.")
    starts = accumulate((count * field.bytes for field in fields), initial=0)
    return [
        np.frombuffer(data, field.type, count * field.width, start).reshape(count, field.width)
        for field, start in zip(fields, starts, strict=False)
    ], ()


def _text(content: rows.Content, offset: int, fields: list[Field], count: int) -> Data:
    """Coordinates keep the digits of their text, whichever type is declared."""
    lines = rows.lines_of(content[offset:])
    first = list(islice(lines, 1000))
    lines = chain(first, lines)
    columns = rows.columns(lines, count, [field.type for field in fields for _ in range(field.width)])
    axes = axis_names([field.name for field in fields]) or ()
    tables, notes = [], rows.surplus_lines(lines)
    for field, end in zip(fields, accumulate(field.width for field in fields), strict=True):
        table = (
            columns[end - 1][:, None]
            if field.width == 1
            else np.column_stack(columns[end - field.width : end])
        )
        if field.is_packed_colour:
            words = [line.split()[end - 1] for line in first[:count]]
            if unknown := np.isnan(table).sum():
                notes += (f"{unknown:,} colours are nan in the file, and are read as black.",)
            table = _colour_bits(np.where(np.isnan(table), 0, table), field, words)
        elif field.name not in axes:
            table = rows.as_declared(table, field.type)
        tables.append(table)
    return tables, notes


def _colour_bits(values: np.ndarray, field: Field, words: list[str]) -> np.ndarray:
    """Programs print a packed colour of type float either as an integer, or as the float with the same bits.

    That float may be a whole number too, such as 4.2108e+06, so the spelling decides.
    """
    whole = ((values == np.round(values)) & (abs(values) < 2**32)).all()
    as_float = any(re.fullmatch(r"-?\d(\.\d{1,8})?[eE]\+\d+", word) for word in words)
    if whole and not (field.type.kind == "f" and as_float):
        return values.astype(np.int64).astype("<u4")
    with np.errstate(over="ignore"):
        return values.astype("<f4")


ENCODINGS = {"ascii": _text, "binary": _binary, "binary_compressed": _compressed}
