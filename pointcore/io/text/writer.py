"""Writing delimited text, with digits enough to read back exactly."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from pointcore.io import positional, renaming
from pointcore.io.cloud import Stream, is_text
from pointcore.io.lost import Lost
from pointcore.io.text.layout import FORMULA, MISSING, NUMBER

ROWS_AT_A_TIME = 65536
# With these inside, or with nothing, a cell needs quotes.
SPECIAL = {",": re.compile(r'[,"\n]|^\s'), " ": re.compile(r'[\s",;|]|^$')}
UNWRITABLE = re.compile(r"\r\n?|\0")


def write(path: Path, stream: Stream) -> Lost:
    """CSV always has a header. The rest have one, as a comment, if they need it."""
    like, delimiter = stream.like, "," if path.suffix.lower() == ".csv" else " "
    names = _header_names(like.columns(), delimiter)
    header = delimiter.join(_cell(name, delimiter) for name in names.values())
    with path.open("w", encoding="utf-8", newline="") as file:
        if delimiter == ",":
            file.write(f"{header}\n")
        elif not positional.suffices(like):
            file.write(f"# {header}\n")
        for table in (chunk.columns() for chunk in stream.chunks):
            write_rows(file, [table[name] for name in names], delimiter)
    texts = {name: set(values.tolist()) for name, values in like.attributes.items() if is_text(values)}
    changes = (note for name, cells in texts.items() for note in _changes(name, cells))
    return Lost(notes=[*renaming.renamed(names), *changes])


def write_rows(file: TextIO, columns: list[np.ndarray], delimiter: str) -> None:
    for start in range(0, len(columns[0]), ROWS_AT_A_TIME):
        cells = (_cells(values[start : start + ROWS_AT_A_TIME], delimiter) for values in columns)
        file.write("\n".join(map(delimiter.join, zip(*cells, strict=True))) + "\n")


def _header_names(names: Iterable[str], delimiter: str) -> dict[str, str]:
    """Returns, for each column, a distinct name that the header gives back unchanged."""
    words: dict[str, str] = {}
    for number, name in enumerate(names):
        word = ("_" if delimiter == " " else " ").join(name.replace("\0", " ").split())
        word = word or f"{positional.UNNAMED}{number + 1}"
        if delimiter == " " and word[0] in "([":  # It would be taken for the unit of the name before it.
            word = f"_{word}"
        words[name] = word
    return renaming.distinct(words)


def _cells(values: np.ndarray, delimiter: str) -> Iterable[str]:
    if not is_text(values):
        return map(str, values.tolist())
    cells = values.tolist()
    return map({text: _cell(text, delimiter) for text in set(cells)}.__getitem__, cells)


def _cell(text: str, delimiter: str) -> str:
    """The csv module would not quote an empty cell between spaces, nor one that starts with a space."""
    text = UNWRITABLE.sub("\n", text)
    text = f"'{text}" if FORMULA.match(text) else text
    return '"' + text.replace('"', '""') + '"' if SPECIAL[delimiter].search(text) else text


def _changes(name: str, cells: set[str]) -> list[str]:
    notes = []
    if any(map(UNWRITABLE.search, cells)):
        notes.append(f"Carriage returns and nulls in {name!r} are written as line breaks.")
    if all(cell in MISSING or NUMBER.fullmatch(cell.strip()) for cell in cells):
        notes.append(f"{name!r} holds no words, so programs may read it as numbers.")
    return notes
