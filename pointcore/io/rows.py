"""Headers and rows of numbers in ASCII, as PLY, PCD, OBJ, OFF and STL hold them."""

import codecs
import io
import mmap
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

import numpy as np

from pointcore.io import records
from pointcore.io.decoding import decode
from pointcore.io.precision import EXACT, MAP_SIZED
from pointcore.messages.errors import InputError

Content = bytes | mmap.mmap
ROWS_AT_A_TIME = 1 << 13
WINDOWS_NAN = r"(?i)1\.#(IND|[QS]NAN)0*|nan\(\w*\)"


def content_of(path: Path) -> Content:
    """Returns a file's bytes without loading them. After a byte-order mark, they are recoded or skipped."""
    with path.open("rb") as file:
        start = file.read(3)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return decode(start + file.read()).encode()
        if start in (codecs.BOM_UTF8, b""):
            return file.read()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def header_of(content: Content, last: str) -> tuple[list[list[str]], int]:
    """Returns the words of each line up to the one that starts with `last`, and where the data starts."""
    # Unless lines end in a bare carriage return, a line feed after the last one is no part of the data.
    end = rb"\r" if re.match(rb"[^\r\n]*\r(?![\r\n])", content) else rb"\r*\n|\r"
    found = re.search(rb"(?i)[\r\n][ \t]*%b\b[^\r\n]*(%b|\Z)" % (last.encode(), end), content)
    if not found:
        raise InputError(f"its header has no {last} line. Check its extension, or export it again.")
    lines = (line.split() for line in content[: found.end()].splitlines())
    words = [[word.decode() if word.isascii() else decode(word) for word in line] for line in lines if line]
    return words, found.end()


def count_of(word: str) -> int:
    if not word.isdecimal():
        raise InputError(f"its header has {word!r} where a count belongs. Export it again.")
    return int(word)


def lines_of(content: bytes) -> Iterator[str]:
    """Yields the lines that are not blank, however they end."""
    return filterfalse(str.isspace, io.TextIOWrapper(io.BytesIO(content), "latin-1"))


def uncommented(content: Content) -> bytes:
    """Returns the text without comments, with a line feed before each line and continued lines joined."""
    text = b"\n" + content[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return re.sub(rb"\\[ \t]*\n", b" ", re.sub(rb"#(?<!1\.#)[^\n]*", b"", text))


def table(lines: Sequence[str]) -> np.ndarray:
    """Returns `(lines, columns)` float64."""
    sizes, values = ragged(lines)
    if (sizes != sizes[0]).any():
        raise InputError(
            f"its rows hold from {sizes.min()} to {sizes.max()} numbers: it is cut short or damaged. "
            "Copy or export it again."
        )
    return values.reshape(len(sizes), -1)


def ragged(lines: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Returns how many numbers each line holds, and all the numbers in turn."""
    if not any(map(str.strip, lines)):
        return np.zeros(len(lines), np.int64), np.zeros(0)
    with suppress(ValueError):  # Lines of one length need no loop.
        values = np.loadtxt(lines, comments=None, ndmin=2)
        if len(values) == len(lines):
            return np.full(len(values), values.shape[1]), values.ravel()
    words = re.sub(WINDOWS_NAN, "nan", " ".join(lines)).replace("1.#INF", "inf").split()
    try:
        return np.array([len(line.split()) for line in lines]), np.array(words, np.float64)
    except ValueError as error:
        word = str(error).partition(": ")[2][:40]
        raise InputError(f"it has {word} where a number belongs. Correct it, or export it again.") from None


def runs(values: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Returns `values[start : start + size]` for each start and size, in turn."""
    return values[np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)]


def columns(lines: Iterator[str], count: int, types: Sequence[np.dtype[Any]]) -> list[np.ndarray]:
    """Reads `count` rows. A column is float64, unless its type is a 64-bit integer and needs to be."""
    parts: list[list[np.ndarray]] = [[] for _ in types]
    for start in range(0, count, ROWS_AT_A_TIME):
        wanted = min(ROWS_AT_A_TIME, count - start)
        block = list(islice(lines, wanted))
        if len(block) < wanted:
            records.check_length(count, start + len(block))
        values = table(block)
        if values.shape[1] != len(types):
            raise InputError(
                f"its header names {len(types)} columns, and its rows hold {values.shape[1]}. "
                "Correct the header, or export it again."
            )
        for number, (column, kind) in enumerate(zip(values.T, types, strict=True)):
            if kind.kind != "f" and kind.itemsize == 8:
                column = _long_integers(column, kind, block, number)
            parts[number].append(column)
    return [np.concatenate(part) if part else np.zeros(0) for part in parts]


def _long_integers(values: np.ndarray, kind: np.dtype[Any], lines: list[str], column: int) -> np.ndarray:
    """Parses a column again if float64 has rounded it."""
    if (abs(values) >= EXACT).any():
        with suppress(ValueError, OverflowError):
            return np.array([int(line.split()[column]) for line in lines], kind)
    return as_declared(values, kind)


def as_declared(values: np.ndarray, kind: np.dtype[Any]) -> np.ndarray:
    """Returns a text column in its declared type, unless that would change it, as float32 does a GPS time."""
    with np.errstate(invalid="ignore", over="ignore"):
        typed = values.astype(kind.newbyteorder("="))
    changed = typed != values
    if kind.kind == "f":
        changed &= abs(values) >= MAP_SIZED
    return values if changed.any() else typed


def surplus_lines(lines: Iterator[str]) -> tuple[str, ...]:
    count = sum(1 for line in lines if line.strip("\0\x1a \t\n"))
    return (f"Skipped {count:,} lines after the rows that the header counts.",) * bool(count)


def surplus_bytes(content: Content, end: int) -> tuple[str, ...]:
    """Returns a note if anything but padding follows `end`."""
    found = re.compile(rb"[^\0\s]").search(content, end)
    return (f"Skipped {len(content) - end:,} bytes after the rows that the header counts.",) * bool(found)
