"""Reading delimited text: a row for each point, under optional titles, a count and column names."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pointcore.io import colours, positional, records
from pointcore.io.cloud import PointCloud, is_text
from pointcore.io.decoding import decode, with_newlines
from pointcore.io.names import AXES, COLOUR, NORMAL, axis_names, meaning
from pointcore.io.text.cells import Cells
from pointcore.io.text.head import Head, read_head
from pointcore.io.text.layout import NUMBER, count_numbers
from pointcore.messages.errors import InputError

# Open3D's formats, whose extensions name their columns.
FIXED = {".xyzn": (*AXES, *NORMAL), ".xyzrgb": (*AXES, *COLOUR)}
# These are numbers even when padded with zeros.
MEASURES = (*COLOUR, *NORMAL, "intensity", "classification")
# The lowest intensity of PTS, which PDAL reads as 0.
NO_INTENSITY = -2048
SCAN_COUNT = re.compile(r"\n *(\d+) *(?=\n)")


def read(path: Path, given: Sequence[str] | None = None) -> PointCloud:
    content, suffix = path.read_bytes(), path.suffix.lower()
    text = decode(content)
    single_byte = not text.isascii() and len(text) == len(content)
    notes = ["It is not UTF-8, so its text was read as Windows-1252."] * single_byte
    del content
    text = with_newlines(text)
    head = read_head(text)
    if head.layout is None:
        names = positional.filled(given or head.names or AXES)
        return positional.named(names, [np.empty(0)] * len(names))
    body, counts = text[sum(map(len, head.above)) :], head.counts
    del text
    scanner = suffix == ".pts" and bool(counts)
    if scanner:  # Each further scan has a count line of its own.
        parts = SCAN_COUNT.split(body)
        body, counts = "".join(parts[::2]), [*counts, *map(int, parts[1::2])]
    repeats = body.count(f"\n{head.header}") if head.header else 0  # Files that were joined end to end.
    cells = Cells(body.replace(f"\n{head.header}", "\n") if repeats else body, head.layout, head.rows)
    records.check_length(sum(counts), len(cells.columns[0]))

    names = _stated_names(head, len(cells.columns), given, suffix)
    if not names:
        names = positional.guess(cells.columns, _first_of_numbers(cells.columns), scanner)
        notes += positional.guessed(names)
    axes = axis_names(names) or ()
    held = list(enumerate(names[: len(cells.columns)]))
    cells.keep_codes(place for place, name in held if name not in axes and meaning(name) not in MEASURES)
    for place, name in held:
        if name in axes:
            _check_numbers(cells.columns[place])
    empty = [np.full(len(cells.columns[0]), np.nan)] * (len(names) - len(cells.columns))
    cloud = positional.named(names, cells.columns + empty)
    if scanner and not (given or head.names):
        _drop_blank_intensity(cloud)
    if suffix == ".xyzrgb":
        _scale_colour(cloud)
    if skipped := len(head.titles) + cells.skipped + repeats:
        lines = "1 line that holds" if skipped == 1 else f"{skipped:,} lines that hold"
        notes.append(f"Skipped {lines} no point.")
    cloud.notes += tuple(notes)
    return cloud


def _stated_names(head: Head, width: int, given: Sequence[str] | None, suffix: str) -> list[str]:
    """Returns the names that the user, the header or the extension gives, if any of them does."""
    names = head.names
    # Only a delimiter other than a space can leave the last columns empty.
    fits = len(names) == width or (len(names) > width and head.layout and head.layout.delimiter != " ")
    if given:
        return positional.given_names(given, names if fits else [""] * width)
    if names and not axis_names(names):
        raise InputError(
            f"the header {head.header.strip()[:80]!r} does not say which columns are x, y and z: "
            f"{positional.REMEDY}."
        )
    if names and not fits:
        raise InputError(
            f"the header names {len(names)} columns, but the rows have {width}: {positional.REMEDY}."
        )
    return positional.filled(names or (FIXED[suffix] if width == len(FIXED.get(suffix, ())) else ()))


def _first_of_numbers(columns: list[np.ndarray]) -> int:
    """Returns the place of the first column that is not just text. A few bad cells are reported later."""
    numeric = (not is_text(values) or count_numbers(values[:9]) > 0 for values in columns)
    return next((place for place, is_numeric in enumerate(numeric) if is_numeric), 0)


def _check_numbers(values: np.ndarray) -> None:
    if is_text(values):
        texts = values.tolist()
        row = next((n for n, text in enumerate(texts) if text and not NUMBER.fullmatch(text)), None)
        if row is None:
            raise InputError("its coordinates mix decimal commas, decimal points or thousands separators.")
        raise InputError(
            f"row {row + 1} of the data has {texts[row][:80]!r} for a coordinate: correct it, or "
            f"{positional.REMEDY}."
        )


def _drop_blank_intensity(cloud: PointCloud) -> None:
    """PTS has no colour without an intensity before it, so the lowest one stands for none."""
    if {"intensity", "red"} <= cloud.attributes.keys() and (
        cloud.attributes["intensity"] == NO_INTENSITY
    ).all():
        del cloud.attributes["intensity"]


def _scale_colour(cloud: PointCloud) -> None:
    """Open3D writes each byte of a colour as a fraction of 255."""
    channels = {name: cloud.attributes[name] for name in COLOUR if name in cloud.attributes}
    if all(not is_text(values) and ((values >= 0) & (values <= 1)).all() for values in channels.values()):
        cloud.attributes |= {name: colours.to_8_bits(values, 1) for name, values in channels.items()}
