"""How the lines of a text file split into fields, and which of them hold data."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mode

from pointcore.io.names import AXES

SAMPLED_LINES = 200
DELIMITERS = (";", "\t", "|", ",", " ")
NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
NAN = ("nan", "NaN", "NAN", "-nan", "-nan(ind)", "1.#QNAN", "-1.#IND")
# Among numbers, these cells stand for a missing one.
MISSING = (*NAN, "", "NA", "N/A", "n/a", "null", "NULL", "#N/A")
COMMENT = r"[ \t]*(?:#(?!N/A|[A-Z/0]+[!?])|//|%)"  # A spreadsheet's "#N/A" or "#DIV/0!" is a cell.
NO_DATA = re.compile(rf'[\s,;|"]*$|{COMMENT}')
# A cell in quotes, which may run over several lines.
QUOTED = r'(?<![^\s,;|])"[^"]*(?:""[^"]*)*"(?![^\s,;|])'
LINE = re.compile(rf'(?:{COMMENT}.*|[^\n"]*(?:(?:{QUOTED}|")[^\n"]*)*)(?:\n|\Z)')
# A spreadsheet runs a cell that starts so, unless an apostrophe comes first.
FORMULA = re.compile(r"'*[-=+@\t\r]")


@dataclass(frozen=True)
class Layout:
    """How the rows split.

    Attributes:
        width: The usual number of fields, without empty ones at the end.
        numeric: The places of the first three numbers.
    """

    delimiter: str
    width: int
    numeric: tuple[int, ...]

    def is_row(self, line: str) -> bool:
        fields = fields_of(line, self.delimiter)
        numbers = [NUMBER.fullmatch(field) is not None or field in MISSING for field in fields]
        placed = all(place < len(fields) and numbers[place] for place in self.numeric)
        placed = placed and any(fields[place] for place in self.numeric)
        if NO_DATA.match(line):  # A point may be named "#2", where the first column holds names.
            return placed and self.numeric[0] > 0 and _is_marked_name(fields[0])
        return placed or (count_numbers(fields) >= 2 and (len(fields) == self.width or all(numbers)))


def first_lines(text: str) -> list[str]:
    """Returns the lines to judge a file by, with their ends: any number of comments, and some others."""
    lines: list[str] = []
    others = 0
    for match in LINE.finditer(text):
        if not match[0] or others == SAMPLED_LINES or len(lines) == 100 * SAMPLED_LINES:
            break
        lines.append(match[0])
        others += not NO_DATA.match(match[0])
    return lines


def fields_of(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line.replace("\n", " ")
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))
    fields = [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    if delimiter == " ":  # Only quotes make an empty field here, so it is meant.
        return fields
    return fields[: max((number + 1 for number, field in enumerate(fields) if field), default=0)]


def count_numbers(fields: Iterable[str]) -> int:
    return sum(NUMBER.fullmatch(field) is not None for field in fields)


def unguarded(cell: str) -> str:
    """Removes the apostrophe that keeps a spreadsheet from running a cell."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def find_layout(lines: list[str], delimiters: Sequence[str] = DELIMITERS) -> Layout | None:
    """Returns the commonest way in which a line splits into three numbers or more."""
    plain = [line for line in lines if not NO_DATA.match(line)]
    marked = [line for line in lines if NO_DATA.match(line) and _is_marked_name(line[:2])]
    for voters in (plain, marked):
        if votes := [layout for line in voters if (layout := _layout_of(line, delimiters))]:
            shape = mode((vote.delimiter, vote.width) for vote in votes)
            return mode(vote for vote in votes if (vote.delimiter, vote.width) == shape)
    return None


def _layout_of(line: str, delimiters: Sequence[str]) -> Layout | None:
    splits = {each: fields_of(line, each) for each in delimiters if each in line or each == delimiters[-1]}
    delimiter = max(splits, key=lambda each: count_numbers(splits[each]) - _split_numbers(splits[each]))
    places = [place for place, field in enumerate(splits[delimiter]) if NUMBER.fullmatch(field)][: len(AXES)]
    return Layout(delimiter, len(splits[delimiter]), tuple(places)) if len(places) == len(AXES) else None


def _is_marked_name(field: str) -> bool:
    """A comment's mark has a space after it, or stands alone."""
    return re.match(r"[#%]\w", field) is not None


def _split_numbers(fields: list[str]) -> int:
    """Counts fields such as "5 2", which show that the delimiter cut through decimal commas."""
    return sum(len(parts := re.split(r"[\s;]+", field)) == count_numbers(parts) > 1 for field in fields)
