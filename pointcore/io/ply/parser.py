"""PLY's header and elements, in ASCII or binary. The package gives them their meaning."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from pointcore.io import records, rows
from pointcore.messages.errors import InputError

OLD_NAMES = {
    **{"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort"},
    **{"i4": "int", "u4": "uint", "f4": "float", "f8": "double"},
}
TYPE_NAMES = OLD_NAMES | {"u2": "uint16"}  # To write. Open3D skips a ushort.
TYPES = {name: code for code, name in OLD_NAMES.items()} | {
    np.dtype(code).name: code for code in (*OLD_NAMES, "i8", "u8", "f2")
}
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


class Property(NamedTuple):
    """`size_type` is the type of a list's length, and None for a single value."""

    name: str
    type: np.dtype[Any]
    size_type: np.dtype[Any] | None


class Lists(NamedTuple):
    """A list for each row: `(rows,)` lengths, and all the values in turn."""

    sizes: np.ndarray
    values: np.ndarray


Column = np.ndarray | Lists


@dataclass
class Element:
    """A table. The columns of a text file are float64, or 64-bit integers."""

    name: str
    count: int
    properties: list[Property] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)


@dataclass
class File:
    is_text: bool
    elements: list[Element] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    notes: tuple[str, ...] = ()


def parse(content: rows.Content) -> File:
    if not re.match(rb"(?i)\s*ply\s", content):
        raise InputError("it does not start with 'ply'. Check its extension.")
    header, offset = rows.header_of(content, "end_header")
    file = _declared(header[1:-1])
    elements = [element for element in file.elements if element.properties]
    if file.is_text:
        records.check_length(sum(element.count for element in elements), (len(content) - offset + 1) // 2)
        lines = rows.lines_of(content[offset:])
        for element in elements:
            element.columns = _text_columns(element, lines)
        file.notes += rows.surplus_lines(lines)
    else:
        for element in elements:
            element.columns, offset = _binary_columns(element, content, offset)
        file.notes += rows.surplus_bytes(content, offset)
    return file


def _declared(header: list[list[str]]) -> File:
    encoding = next((words[1].lower() for words in header if words[0].lower() == "format" and words[1:]), "")
    if encoding not in BYTE_ORDERS:
        raise InputError(f"its format must be one of {', '.join(BYTE_ORDERS)}. Export it again.")

    def type_of(name: str) -> np.dtype[Any]:
        if name.lower() not in TYPES:
            raise InputError(f"PLY has no type {name!r}. Correct the header, or export it again.")
        return np.dtype(BYTE_ORDERS[encoding] + TYPES[name.lower()])

    file = File(encoding == "ascii")
    for first, *words in header:
        match [first.lower(), *words]:
            case ["element", name, count]:
                file.elements.append(Element(name.lower(), rows.count_of(count)))
            case ["property", "list", size, kind, name] if file.elements:
                file.elements[-1].properties.append(Property(name, type_of(kind), type_of(size)))
            case ["property", kind, *name_words] if file.elements and name_words:
                file.elements[-1].properties.append(Property(" ".join(name_words), type_of(kind), None))
            case ["element" | "property", *_]:
                line = " ".join([first, *words])
                raise InputError(f"its header has the faulty line {line!r}. Correct it, or export it again.")
            case ["comment" | "obj_info" | "format", *_]:
                file.comments.append(" ".join(words))
            case _:
                file.notes += (f"Took the header's line {' '.join([first, *words])[:80]!r} for a comment.",)
    return file


def _text_columns(element: Element, lines: Iterator[str]) -> list[Column]:
    if all(each.size_type is None for each in element.properties):
        return [*rows.columns(lines, element.count, [each.type for each in element.properties])]
    lengths, values = rows.ragged(list(islice(lines, element.count)))
    records.check_length(element.count, len(lengths))
    ends = np.cumsum(lengths)
    cursor, columns = ends - lengths, list[Column]()
    for each in element.properties:
        _check_lists(element, cursor < ends)
        column, cursor = values[cursor], cursor + 1
        if each.size_type is None:
            columns.append(column)
        else:
            _check_lists(element, (column >= 0) & (cursor + column <= ends))
            sizes = column.astype(np.int64)
            columns.append(Lists(sizes, rows.runs(values, cursor, sizes)))
            cursor = cursor + sizes
    return columns


def _binary_columns(element: Element, content: rows.Content, start: int) -> tuple[list[Column], int]:
    """Returns the columns, and where they end. Rows whose lists are as long as the first's need no loop."""
    room = len(content) - start
    shortest = sum(
        (each.type if each.size_type is None else each.size_type).itemsize for each in element.properties
    )
    records.check_length(element.count, room // shortest)
    fields: list[Any] = []
    first, _ = _row_by_row(element, content, start, min(element.count, 1))
    for number, (each, column) in enumerate(zip(element.properties, first, strict=True)):
        if isinstance(column, Lists):
            fields += [(f"size {number}", each.size_type), (str(number), each.type, column.values.shape)]
        else:
            fields.append((str(number), each.type))
    dtype = np.dtype(fields)
    if element.count * dtype.itemsize <= room:
        table = np.frombuffer(content, dtype, element.count, start)
        sizes = {n: table[f"size {n}"] for n, column in enumerate(first) if isinstance(column, Lists)}
        if all((each == each[:1]).all() for each in sizes.values()):
            columns = [table[str(n)] for n in range(len(first))]
            return [
                Lists(sizes[n], column.ravel()) if n in sizes else column for n, column in enumerate(columns)
            ], start + table.nbytes
    return _row_by_row(element, content, start, element.count)


def _row_by_row(element: Element, content: rows.Content, at: int, count: int) -> tuple[list[Column], int]:
    parts = [
        (_size_format(each), each.type.itemsize, list[int](), bytearray()) for each in element.properties
    ]
    end = len(content)
    for row in range(count):
        for size_format, width, sizes, data in parts:
            size = 1
            if size_format:
                at += size_format.size
                size = int(size_format.unpack_from(content, at - size_format.size)[0]) if at <= end else -1
                sizes.append(size)
            if size < 0 or at + size * width > end:
                records.check_length(element.count, row)
            data += content[at : at + size * width]
            at += size * width
    columns: list[Column] = []
    for each, (size_format, _, sizes, data) in zip(element.properties, parts, strict=True):
        values = np.frombuffer(data, each.type)
        columns.append(Lists(np.array(sizes, np.int64), values) if size_format else values)
    return columns, at


def _size_format(each: Property) -> struct.Struct | None:
    if each.size_type is None:
        return None
    code = {"i8": "q", "u8": "Q", "i4": "i", "u4": "I"}.get(each.size_type.str[1:], each.size_type.char)
    return struct.Struct(each.size_type.str[0].replace("|", "<") + code)


def _check_lists(element: Element, fits: np.ndarray) -> None:
    if not fits.all():
        raise InputError(
            f"row {fits.argmin() + 1:,} of {element.name!r} is cut short or damaged. Copy or export it again."
        )
