"""Writing Leica's PTS: a count, then rows of x, y, z, with an intensity and then a colour if there is one.

Those are the only rows that PDAL takes. `text` reads them, and the wider ones of other programs.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pointcore.io import positional, records
from pointcore.io.cloud import Stream, is_text
from pointcore.io.lost import Lost
from pointcore.io.names import COLOUR, find, find_all
from pointcore.io.text_writer import write_rows

LOWEST, HIGHEST = -2048, 2047
# PDAL counts an intensity from LOWEST, in 16 bits, and fails on any other.
HIGHEST_READ = LOWEST + 65535


def write(path: Path, stream: Stream) -> Lost:
    numbers = {name: values for name, values in stream.like.attributes.items() if not is_text(values)}
    intensity, channels = find(numbers, "intensity"), find_all(numbers, COLOUR) or []
    channels = channels if positional.are_bytes([numbers[name] for name in channels]) else []
    names = dict(zip(channels, COLOUR, strict=False))
    notes: list[str] = []
    if intensity:
        names[intensity] = "intensity"
        convert, notes = _intensity(numbers[intensity], bool(channels))
    elif channels:
        notes = ["PTS needs an intensity before a colour, so that is written as 0."]
    with path.open("w", encoding="ascii", newline="") as file:
        file.write(f"{stream.count}\n")
        for chunk in stream.chunks:
            columns = list(chunk.points.T)
            if intensity or channels:
                columns.append(
                    convert(chunk.attributes[intensity]) if intensity else np.zeros(len(chunk), int)
                )
            write_rows(
                file, columns + [np.rint(chunk.attributes[name]).astype(int) for name in channels], " "
            )
    return Lost(
        [name for name in stream.like.attributes if name not in names], records.renamed(names) + notes
    )


def _intensity(values: np.ndarray, coloured: bool) -> tuple[Callable[[np.ndarray], np.ndarray], list[str]]:
    """Returns what makes an intensity one that other programs read, and what to say of that."""
    known = values[np.isfinite(values)].astype(np.float64)
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    stretch = low < LOWEST or high > HIGHEST_READ
    notes = ["Intensities that are not finite are written as 0."] * (len(known) < len(values))
    if stretch:
        notes.append(f"Intensities from {low:g} to {high:g} are scaled to PTS's {LOWEST} to {HIGHEST}.")
    elif coloured and low == high == 0:
        notes.append("An intensity that is 0 throughout reads back as none.")

    def convert(chunk: np.ndarray) -> np.ndarray:
        written = np.rint(np.interp(chunk, (low, high), (LOWEST, HIGHEST))) if stretch else chunk
        written = np.where(np.isfinite(chunk), written, 0)
        return written.astype(int) if stretch else written

    return convert, notes
