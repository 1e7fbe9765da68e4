"""The rows of a text file as columns: numbers where all the cells are numbers, and text as it is spelled."""

import io
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from pointcore.io.cloud import as_text
from pointcore.io.precision import EXACT, is_whole
from pointcore.io.text.layout import (
    COMMENT,
    LINE,
    MISSING,
    NO_DATA,
    NUMBER,
    QUOTED,
    Layout,
    fields_of,
    unguarded,
)
from pointcore.messages.errors import InputError

# Cells that would parse as numbers, but are codes: 001 or 1E2.
CODE = r"0\d+|\d+[eE]\d+"
# A float may drop digits of such a number.
LONG_INTEGER = r"\d{16,}"
# A spreadsheet's last row may add up the others.
TOTAL = re.compile(r'\n"?(total|sum|mean|average):?"?[\s,;|].*\s*\Z', re.IGNORECASE)


def parse(body: bytes, **options: Any) -> Any:
    """Returns the `pandas.DataFrame` of rows without a header."""
    import pandas

    if tuple(map(int, pandas.__version__.split(".")[:2])) < (3, 1):  # Before that, the last digit may be off.
        options["float_precision"] = "round_trip"
    return pandas.read_csv(io.BytesIO(body), header=None, low_memory=False, keep_default_na=False, **options)


class Cells:
    """The body of a text file.

    Attributes:
        columns: `(N,)` arrays. Whole numbers are integers.
        skipped: The number of lines among the rows that are comments or totals, or hold only delimiters.
    """

    def __init__(self, body: str, layout: Layout, sample: list[str]) -> None:
        self._layout, self.skipped = layout, 0
        if layout.numeric[0] > 0 and (total := TOTAL.search(body, max(len(body) - 4096, 0))):
            body, self.skipped = body[: total.start()], 1
        if any(mark in body for mark in "#/%"):
            body = self._without(COMMENT, body)
        rows = [fields_of(line, layout.delimiter) for line in sample if layout.is_row(line)]
        self._words = {place for row in rows for place, field in enumerate(row) if _is_word(field)}
        self._decimal = _decimal_mark(rows, layout.numeric, self._words)
        table = self._parse(body)
        if layout.delimiter != " " and table.iloc[:, 0].isna().any() and table.isna().all(axis=1).any():
            table = self._parse(body := self._without(r'[ \t]*[\t,;|"][ \t,;|"]*$', body))
        if table.shape[1] < layout.width or table.iloc[:, layout.width - 1].isna().any():
            _check_widths(body, layout)  # The library takes a short row for one with empty cells.
        width = table.shape[1]
        while width > layout.width and table[width - 1].isna().all():
            width -= 1
        self.columns = [self._values(table[place], place) for place in range(width)]

    def keep_codes(self, places: Iterable[int]) -> None:
        """Turns each of these columns into text, if as numbers it would lose the spelling of a code."""
        places = [place for place in places if _may_be_codes(self.columns[place])]
        if places and (self._has_codes() or any((abs(self.columns[n]) >= EXACT).any() for n in places)):
            for place, cells in self._spelled(places).items():
                code = f"{CODE}|{LONG_INTEGER}" if self.columns[place].dtype.kind == "f" else CODE
                if any(map(re.compile(code).fullmatch, set(cells))):
                    self.columns[place] = as_text(cells)

    def _has_codes(self) -> bool:
        """A search that starts with a fixed character is fast, and spares most files a second parse."""
        starts = (b"\n", b" ", b"\t", b'"', self._layout.delimiter.encode())
        patterns = {
            *((start, re.escape(start) + rb"0\d") for start in starts),
            (b"e", rb"e\d"),
            (b"E", rb"E\d"),
        }
        return re.match(rb"0\d", self._body) is not None or any(
            start in self._body and re.search(pattern, self._body) for start, pattern in patterns
        )

    def _without(self, start: str, body: str) -> str:
        """Removes and counts the lines that start so, unless they are rows or lie within a cell."""

        def kept(match: re.Match[str]) -> str:
            if match[0][0] == '"' or self._layout.is_row(match[0][1:]):
                return match[0]
            self.skipped += 1
            return ""

        line = re.compile(rf"\n{start}.*", re.MULTILINE)
        if not line.search(body):
            return body
        return (re.compile(f"{line.pattern}|{QUOTED}", re.MULTILINE) if '"' in body else line).sub(kept, body)

    def _options(self) -> dict[str, Any]:
        delimiter = self._layout.delimiter
        return {"sep": r"\s+" if delimiter == " " else delimiter, "skipinitialspace": delimiter != "\t"}

    def _parse(self, body: str) -> Any:
        self._body = body.encode()
        missing: Any = MISSING
        if self._words:
            places = range(max(self._layout.width, *self._words) + 1)
            missing = {place: [""] if place in self._words else MISSING for place in places}
        types = dict.fromkeys(self._words, object)
        return parse(self._body, decimal=self._decimal, na_values=missing, dtype=types, **self._options())

    def _spelled(self, places: list[int]) -> dict[int, list[str]]:
        table = parse(self._body, usecols=places, dtype=object, na_filter=False, **self._options())
        return {place: table[place].tolist() for place in places}

    def _values(self, column: Any, place: int) -> np.ndarray:
        if column.dtype.kind in "iuf":
            values = column.to_numpy()
            whole = values.dtype.kind == "f" and is_whole(values[:99]) and is_whole(values)
            return values.astype(np.int64) if whole and (abs(values) < EXACT).all() else values
        if place in self._words:
            cells = column.to_numpy(object, na_value="").tolist()
        else:
            cells = self._spelled([place])[place]
        return as_text(list(map(unguarded, cells)) if b"'" in self._body else cells)


def _is_word(field: str) -> bool:
    return field not in MISSING and not NUMBER.fullmatch(field)


def _decimal_mark(rows: list[list[str]], leading: Iterable[int], words: set[int]) -> str:
    """The first columns of numbers decide if they can. A later one may be a list such as "1,2", or a date."""

    def examples(places: Iterable[int]) -> list[str | None]:
        numbers = [row[n] for n in places for row in rows if n < len(row) and NUMBER.fullmatch(row[n])]
        return [next((cell for cell in numbers if cell.count(mark) == 1), None) for mark in ",."]

    commas, dots = examples(leading)
    if commas and dots:
        raise InputError(f"{commas!r} may hold a decimal comma or a thousands separator: remove the latter.")
    if not (commas or dots):
        commas, dots = examples(set(range(max(map(len, rows), default=0))) - words)
    return "," if commas and not dots else "."


def _may_be_codes(values: np.ndarray) -> bool:
    """Whole numbers, some of which may be missing."""
    if values.dtype.kind != "f":
        return values.dtype.kind in "iu"
    return is_whole(np.nan_to_num(values[:99])) and is_whole(np.nan_to_num(values))


def _check_widths(body: str, layout: Layout) -> None:
    for line in LINE.findall(body) if '"' in body else body.split("\n"):
        written = len(line.split(None if layout.delimiter == " " else layout.delimiter))
        if written < layout.width and not NO_DATA.match(line):
            raise InputError(
                f"the row {line.strip()[:80]!r} lacks columns: it is cut short, or is a note. Remove it."
            )
