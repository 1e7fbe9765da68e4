"""Reading delimited text: a row for each point, under optional titles, a count and column names."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from pointcore.errors import InputError
from pointcore.io import positional, records
from pointcore.io.cloud import PointCloud
from pointcore.io.names import AXES, COLOUR, axis_names, meaning
from pointcore.io.text_layout import (
    COMMENT,
    DELIMITERS,
    NO_DATA,
    NUMBER,
    SAMPLED_LINES,
    Layout,
    count_numbers,
    fields_of,
    find_layout,
)

# A spreadsheet runs a cell that starts so, unless an apostrophe comes first.
FORMULA = r"'*[-=+@\t\r]"
GUARD = f"^'(?={FORMULA})"


def read(path: Path) -> PointCloud:
    text = path.read_text(encoding="utf-8-sig")
    head = text.split("\n", SAMPLED_LINES)[:SAMPLED_LINES]
    layout = find_layout(head)
    if layout is None:
        if (
            any(not NO_DATA.match(line) for line in head[1:])
            or count_numbers(re.split(r"[\s,;]+", head[0])) > 1
        ):
            raise InputError("a point needs three columns of numbers, and no row has them.")
        return PointCloud(np.empty((0, 3)))
    start = next(n for n, line in enumerate(head) if not NO_DATA.match(line) and layout.is_row(line))
    is_pts = path.suffix.lower() == ".pts"
    counts = [int(line) for line in head[:start][-1:] if line.strip().isdigit()]
    if is_pts:  # Each further scan has a count line of its own.
        text = re.sub(r"\n *\d+ *(?=\n)", "\n", text)
    columns = _columns(text, start, layout)
    records.check_length(sum(counts), len(columns[0]))

    names = _header(head[:start], layout.delimiter, len(columns))
    if names:
        columns += [np.full(len(columns[0]), np.nan)] * (len(names) - len(columns))
    axes = [names.index(name) for name in axis_names(names) or ()] or _unnamed_axes(columns)
    for axis in axes:
        _check_numbers(columns[axis])
    if not names:
        rest = [values for number, values in enumerate(columns) if number not in axes]
        return positional.to_cloud([*(columns[axis] for axis in axes), *rest], is_pts)
    channels = [number for number, name in enumerate(names) if meaning(name) in COLOUR]
    if positional.is_colour([columns[number] for number in channels]):
        for number in channels:
            columns[number] = columns[number].astype(np.uint8)
    return PointCloud.from_columns(zip(names, columns, strict=True))


def _columns(text: str, start: int, layout: Layout) -> list[np.ndarray]:
    import pandas

    if re.search(rf"\n{COMMENT}", text):
        text = re.sub(rf"(?m)^{COMMENT}.*", "", text)
    body = text.split("\n", start)[-1]
    sample = [fields_of(line, layout.delimiter) for line in body.split("\n", SAMPLED_LINES)[:SAMPLED_LINES]]
    numbers = [field for fields in sample for field in fields if NUMBER.fullmatch(field)]
    commas, dots = (next((field for field in numbers if mark in field), None) for mark in ",.")
    if commas and dots:
        raise InputError(f"{commas!r} may hold a decimal comma or a thousands separator: remove the latter.")
    table = pandas.read_csv(
        io.StringIO(body),
        sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
        header=None,
        decimal="," if commas else ".",
        skipinitialspace=layout.delimiter != "\t",
        low_memory=False,
        keep_default_na=False,
        na_values=["", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "#N/A"],
    )
    blank = table.isna()
    if blank.iloc[:, layout.width - 1].any():  # The library takes a short row for one with empty cells.
        _check_widths(body, layout)
    if layout.delimiter != " " and "nan" not in body.lower():
        table, blank = table[~blank.all(axis=1)], blank[~blank.all(axis=1)]
    width = max(layout.width, np.flatnonzero(~blank.all(axis=0)).max(initial=0) + 1)
    return [_values(table[column]) for column in table.columns[:width]]


def _check_widths(body: str, layout: Layout) -> None:
    for line in body.splitlines():
        written = len(line.split(None if layout.delimiter == " " else layout.delimiter))
        if written < layout.width and not NO_DATA.match(line):
            raise InputError(f"the row {line!r} lacks columns: it is cut short, or is a note.")


def _values(column: Any) -> np.ndarray:
    if column.dtype.kind not in "biuf":
        return column.fillna("").astype(str).str.replace(GUARD, "", regex=True).to_numpy(str)
    values = column.to_numpy()
    whole = values.dtype.kind == "f" and (abs(values) < 2**53).all() and (values % 1 == 0).all()
    return values.astype(np.int64) if whole else values


def _header(lines: list[str], delimiter: str, width: int) -> list[str]:
    """Returns the column names from the last leading line that has the coordinates among them."""
    for line in reversed(lines):
        line = re.sub(r"\s+(?=[(\[])", "", line.lstrip("#/% "))  # A unit stays with its name.
        for each in dict.fromkeys([delimiter, *DELIMITERS]):
            names = [re.sub(GUARD, "", name) for name in fields_of(line, each)]
            if axis_names(names):
                if len(names) < width or (len(names) > width and delimiter == " "):
                    raise InputError(f"the header names {len(names)} columns, but the rows have {width}.")
                return [name or f"{positional.UNNAMED}{number + 1}" for number, name in enumerate(names)]
    for line in [line for line in lines if line.strip()][-1:]:
        fields = fields_of(line, delimiter)
        if len(fields) == width > len(AXES) and not count_numbers(fields) and not NO_DATA.match(line):
            raise InputError(f"the header {line!r} does not say which columns are x, y and z.")
    return []


def _unnamed_axes(columns: list[np.ndarray]) -> list[int]:
    """Takes the first three columns, after any that hold nothing but text."""
    first = next(
        n for n, values in enumerate(columns) if values.dtype.kind != "U" or count_numbers(values[:9])
    )
    leading = columns[first]
    counts_rows = leading.dtype.kind == "i" and len(leading) > 2 and (np.diff(leading) == 1).all()
    if counts_rows and len(columns) > first + len(AXES):
        raise InputError(
            "its first column may be x or may number the rows: add a line of names with x, y, z."
        )
    return list(range(first, first + len(AXES)))


def _check_numbers(values: np.ndarray) -> None:
    if values.dtype.kind in "Ub":
        texts = values.astype(str).tolist()
        row = next((n for n, text in enumerate(texts) if text and not NUMBER.fullmatch(text)), None)
        if row is None:
            raise InputError("its coordinates mix decimal commas, decimal points or thousands separators.")
        raise InputError(f"row {row + 1} of the data has {texts[row]!r} for a coordinate.")
