"""What stands above the rows of a text file: titles, a count and the names of the columns."""

import re
from dataclasses import dataclass

from pointcore.io.names import AXES, axis_names
from pointcore.io.text.layout import (
    DELIMITERS,
    NO_DATA,
    Layout,
    count_numbers,
    fields_of,
    find_layout,
    first_lines,
    unguarded,
)
from pointcore.messages.errors import InputError

HEADER_WITHIN = 10
LETTER = re.compile(r"[^\W\d_eE]")  # An "e" may belong to a number.
RASTER = re.compile(r"\s*(n(cols|rows)\s+\d+\s|north:\s|DSAA\s)", re.IGNORECASE)
# Words of a title or a remark, which no column is named by.
PROSE = re.compile(
    r"[:.!]\s*$|(^|\s)(by|of|from|with|the|in|for|my|is|cloud|points|file|data|created|generated|exported)\s",
    re.IGNORECASE,
)


@dataclass
class Head:
    """The first lines of a text file.

    Attributes:
        layout: None for a file without rows.
        above, rows: The lines before the first row, and a sample of those from it on.
        header: The line of names, or else "".
        names: What it names, whether or not the coordinates are among them.
    """

    layout: Layout | None
    above: list[str]
    rows: list[str]
    header: str
    names: list[str]

    @property
    def counts(self) -> list[int]:
        """The number of points, if the line just above the rows gives it."""
        return [int(line) for line in self.above[-1:] if line.strip().isdecimal()]

    @property
    def titles(self) -> list[str]:
        """The lines above the rows that are skipped, though no mark makes them comments."""
        lines = self.above[: len(self.above) - len(self.counts)]
        return [line for line in lines if line != self.header and not NO_DATA.match(line)]


def read_head(text: str) -> Head:
    lines = first_lines(text)
    if RASTER.match(text):
        raise InputError("it is a raster of heights: make points of it with `gdal_translate -of XYZ`.")
    if "\0" in text:
        raise InputError("its bytes do not decode as text: save it as UTF-8, or give it its own extension.")
    candidates = _without_header(lines)
    layout = find_layout(candidates)
    if layout is None:
        header, names, _ = _header_with_axes(lines, DELIMITERS[0])
        rest = [line for line in lines if line != header and not NO_DATA.match(line)]
        if [line.strip() for line in rest] not in ([], ["0"]):
            raise InputError("a point needs three columns of numbers, and no row has them.")
        return Head(None, lines, [], header, names)
    start = _first_row(candidates, layout)
    header, names, delimiter = _header_with_axes(lines[:start], layout.delimiter)
    # Numbers within cells of text may have outvoted the columns.
    if header and delimiter != layout.delimiter:
        own = find_layout(lines[start:], [delimiter])
        if own and own.width <= len(names):
            layout, start = own, _first_row(candidates, own)
    if not header and _numbers_the_columns(lines[start:], layout):
        start += 1
    elif not header:
        header, names = _other_header(lines[:start], layout)
    return Head(layout, lines[:start], lines[start:], header, names)


def _without_header(lines: list[str]) -> list[str]:
    """Blanks a header, which may pass for a row if it has numbers among its names, such as wavelengths."""
    for number, line in enumerate(lines[:HEADER_WITHIN]):
        following = lines[number + 1 : number + 2]  # Rows of codes such as N, E and H come more than once.
        if _header_with_axes([line], ",")[0] and not _header_with_axes(following, ",")[0]:
            return [*lines[:number], "", *lines[number + 1 :]]
    return lines


def _first_row(lines: list[str], layout: Layout) -> int:
    start = next((number for number, line in enumerate(lines) if layout.is_row(line)), None)
    if start is None:
        raise InputError("its rows are all comments: remove the marks before them.")
    return start


def _names(line: str, delimiter: str) -> list[str]:
    line = line.lstrip("#/% ")
    if delimiter == " ":  # A unit stays with its name.
        line = re.sub(r"(?<=\S)\s+(?=[(\[])", "", line)
    return [unguarded(name) for name in fields_of(line, delimiter)]


def _header_with_axes(lines: list[str], delimiter: str) -> tuple[str, list[str], str]:
    """Returns the last line that has the coordinates among its names, those names and their delimiter."""
    for line in filter(LETTER.search, reversed(lines)):
        for each in dict.fromkeys([delimiter, *DELIMITERS]):
            if axis_names(names := _names(line, each)):
                return line, names, each
    return "", [], delimiter


def _other_header(lines: list[str], layout: Layout) -> tuple[str, list[str]]:
    """Returns the first line that has a word for each column, and is no sentence."""
    for line in lines:
        for delimiter in dict.fromkeys([layout.delimiter, *DELIMITERS]):
            names = _names(line, delimiter)
            if count_numbers(names) or sum(any(map(str.isalpha, name)) for name in names) < len(AXES):
                continue
            if delimiter == layout.delimiter != " " and not NO_DATA.match(line):
                return line, names
            may_be_title = NO_DATA.match(line) or layout.width == len(AXES)
            if len(names) == layout.width and not (may_be_title and PROSE.search(f"{line.strip()} ")):
                return line, names
    return "", []


def _numbers_the_columns(rows: list[str], layout: Layout) -> bool:
    """pandas heads columns that have no names with 0, 1, 2."""
    first, *others = (fields_of(row, layout.delimiter) for row in rows)
    indexed = first[0] == ""
    if first[indexed:] != [str(number) for number in range(len(first) - indexed)] or not others:
        return False
    if indexed or any(re.search(r"\d[.,]\d", field) for fields in others for field in fields):
        return True
    if layout.delimiter != " ":
        raise InputError(
            f"the line {rows[0].strip()!r} may be a header or a point: put names such as x,y,z in its place "
            "or above it."
        )
    return False
