"""How the lines of a text file split into fields, and which of them hold data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from pointcore.io.names import AXES

SAMPLED_LINES = 200
DELIMITERS = (";", "\t", "|", ",", " ")
NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
COMMENT = r"[ \t]*(#(?!N/A|[A-Z/0]+[!?])|//|%)"  # A spreadsheet's "#N/A" or "#DIV/0!" is a cell.
NO_DATA = re.compile(rf'[\s,;|"]*$|{COMMENT}')


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int

    def is_row(self, line: str) -> bool:
        fields = fields_of(line, self.delimiter)
        return count_numbers(fields) >= 2 and (
            len(fields) == self.width or count_numbers(fields) == len(fields)
        )


def fields_of(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    fields = [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    return fields[: max((number + 1 for number, field in enumerate(fields) if field), default=0)]


def count_numbers(fields: Iterable[str]) -> int:
    return sum(NUMBER.fullmatch(field) is not None for field in fields)


def find_layout(lines: list[str]) -> Layout | None:
    """Returns the commonest way in which a line splits into three numbers or more."""
    votes: Counter[Layout] = Counter()
    for line in lines:
        if NO_DATA.match(line):
            continue
        splits = {delimiter: fields_of(line, delimiter) for delimiter in DELIMITERS}
        delimiter = max(splits, key=lambda each: count_numbers(splits[each]) - _split_numbers(splits[each]))
        if count_numbers(splits[delimiter]) >= len(AXES):
            votes[Layout(delimiter, len(splits[delimiter]))] += 1
    return votes.most_common(1)[0][0] if votes else None


def _split_numbers(fields: list[str]) -> int:
    """Counts fields such as "5 2", which show that the delimiter cut through decimal commas."""
    return sum(len(parts := re.split(r"[\s;]+", field)) == count_numbers(parts) > 1 for field in fields)
